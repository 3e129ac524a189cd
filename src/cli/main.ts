import { hostFrom } from "../sandbox/layout.ts";
import { Sandbox } from "../sandbox/sandbox.ts";

const s = new Sandbox(
  hostFrom(process.env, (m) => console.error(process.uptime(), m)),
  "default",
);
console.log(process.argv[2] === "up" ? await s.up() : await s.down());
