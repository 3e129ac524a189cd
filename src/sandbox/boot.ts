import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { makeCertificates, writeKubeconfig } from "./certificates.ts";
import { createCgroups, planCgroups } from "./cgroups.ts";
import { components } from "./components.ts";
import { configFiles, type NodeSettings } from "./config-files.ts";
import { network, SandboxError } from "./layout.ts";
import nodeScript from "./node.sh";
import { identifyProcess, type State, writeState } from "./state.ts";

const namespaces = ["--pid", "--net", "--mount", "--uts", "--ipc", "--mount-proc", "--fork", "--kill-child"];
/** A script that joins each cgroup named before `--`, and then runs the command after it. */
const joinCgroups = 'while [ "$1" != -- ]; do echo $$ >"$1" || exit; shift; done; shift; exec "$@"';

/** Starts the sandbox's components, detached from this process. They are not ready yet when this resolves. */
export async function boot(settings: NodeSettings): Promise<State> {
  const { folder, programs } = settings;
  mkdirSync(join(folder, "logs"), { recursive: true, mode: 0o700 });
  const cgroups = planCgroups(createHash("sha256").update(folder).digest("hex").slice(0, 12));
  writeState({ settings, cgroups });
  for (const [name, text] of Object.entries({ ...configFiles(settings), "node.sh": nodeScript })) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  await makeCertificates(programs.bin, folder);
  const listener = createServer().listen(0, "127.0.0.1").unref();
  await once(listener, "listening");
  await writeKubeconfig(folder, "kubeconfig", (listener.address() as AddressInfo).port);
  await writeKubeconfig(folder, "internal.kubeconfig", network.apiPort);

  const supervisor = [process.execPath, fileURLToPath(new URL("./sandbox-node.js", import.meta.url))];
  const node = ["bash", "node.sh", network.bridge, `${network.node}/16`, network.services, ...supervisor];
  const logFile = join(folder, "logs/sandbox.log");
  const log = openSync(logFile, "a");
  const command = [
    "-c",
    joinCgroups,
    "sh",
    ...createCgroups(cgroups),
    "--",
    "unshare",
    ...namespaces,
    ...node,
  ];
  const keeper = spawn("/bin/sh", command, {
    cwd: folder,
    env: programs.nodeEnv,
    detached: true,
    stdio: ["ignore", log, log, "ipc"],
  });
  closeSync(log);
  const state = { settings, cgroups, keeper: identifyProcess(keeper.pid ?? 0) };
  writeState(state);
  await new Promise<void>((resolve, reject) => {
    // The supervisor first says that it is listening. It is then sent the components and the host's socket.
    keeper.on("message", (step) =>
      step === "started" ? resolve() : keeper.send(components(settings), listener),
    );
    keeper.on("error", reject);
    keeper.on("exit", () => {
      reject(new SandboxError(`the sandbox could not start: ${readFileSync(logFile, "utf8").trim()}`));
    });
  });
  listener.close();
  keeper.disconnect();
  keeper.unref();
  return state;
}
