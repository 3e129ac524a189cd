import { existsSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { skipNote } from "../support/optional.ts";
import { ownSandbox } from "../support/own-sandbox.ts";
import { flux, images, mpich, plain, torch } from "../support/specs.ts";

describe.skipIf(!existsSync("/proc/net/if_inet6"))("pods with only IPv6", () => {
  const { command, inspect, run } = ownSandbox(`${process.env.MUSTER_TEST_SANDBOX ?? "test"}-ipv6`);
  let sandbox;

  beforeAll(async () => {
    await command("down");
    expect(await command("up", "--ip-family", "ipv6")).toMatchObject({ code: 0 });
    sandbox = await inspect();
  });
  afterAll(() => command("down"));

  it.concurrent.for([
    ["plain", plain, "MUSTER_LEAD"],
    ["torch", torch, "MASTER_ADDR"],
  ])("run under %s, and know the lead's address", async ([name, spec, variable]) => {
    const { code, stdout, stderr } = await run(spec({ args: ["printenv", variable] }, { size: 2 }), name);
    expect([code, stdout], stderr).toEqual([0, expect.stringMatching(/^(fd00:88::\w+\n)\1$/)]);
  });

  it.concurrent.for([
    ["mpich", mpich],
    ["flux", flux],
  ])("form one world under %s", async ([name, spec], { skip }) => {
    if (spec === flux && !sandbox.images.includes(images.flux)) skip(skipNote("Flux"));
    const { code, stdout, stderr } = await run(spec({ command: "mpi-hello" }, { size: 2 }), name);
    expect([code, stdout], stderr).toEqual([0, expect.stringContaining(`rank 1/2 on ${name}-1 sum 1`)]);
  });
});
