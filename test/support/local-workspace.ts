import { once } from "node:events";
import { onTestFinished } from "vitest";
import { Exchange } from "../../src/transfer/exchange.ts";
import { findUpload } from "../../src/transfer/pack.ts";
import { converse } from "../../src/workspace/cli/connect.ts";
import { downloadTree } from "../../src/workspace/cli/download.ts";
import { fetchResults } from "../../src/workspace/cli/results.ts";
import { sendOwnUpload, sendUpload } from "../../src/workspace/cli/upload.ts";
import { readTree } from "./desk.ts";
import { freePort, startPod } from "./local-pod.ts";
import { folderWith, LocalTransfer } from "./local-transfer.ts";

const key = "the workspace's key";

/** A workspace's real server on this machine, with the means to call it and to run jobs on it. */
export class LocalWorkspace {
  /** The bytes that the CLI has sent. */
  sent = 0;

  static async start({ folder = folderWith(), isLasting = true, ...options } = {}) {
    const workspace = Object.assign(new LocalWorkspace(), {
      folder,
      isLasting,
      options,
      port: await freePort(),
    });
    workspace.startServer();
    return workspace;
  }

  startServer() {
    const { folder, port, isLasting, options } = this;
    this.server = startPod(
      { command: "true" },
      {
        ...options,
        script: "agent",
        args: ["workspace"],
        files: { key, ...options.files },
        settings: { folder, port, isLasting, ...options.settings },
      },
    );
  }

  async killServer() {
    this.server.kill();
    if (this.server.child.exitCode === null) await once(this.server.child, "exit");
  }

  call(use) {
    const transfer = new LocalTransfer(this.server, { toPod: (data) => ((this.sent += data.length), data) });
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    return converse(new Exchange((streams) => transfer.exec(["request"], streams), stop.signal), use);
  }

  /** Uploads what is in a local folder, for the run with this name. */
  async upload(folder, name = "c", options = {}) {
    const upload = await findUpload([`${folder}/.`], options);
    return this.call((workspace) => sendUpload(workspace, "w", upload, { run: { id: name, name } }));
  }

  /** As `upload`, for a run with `transfer.folder`. */
  async give(folder, name) {
    const upload = await findUpload([`${folder}/.`]);
    return this.call((workspace) => sendOwnUpload(workspace, "w", upload, { id: name, name }));
  }

  /** All of its files, as `readTree` gives them. */
  async files() {
    const to = folderWith();
    await this.call(async (workspace) =>
      downloadTree(workspace, new Map((await workspace.call("view", null)).tree), { name: "w", to }),
    );
    return readTree(to);
  }

  /** Downloads the results of the jobs with these names, which belong to the run `run`. */
  async fetch(patterns, { run = "c", jobs = [run], picked = [], to = folderWith(), ...rest } = {}) {
    const fetch = { ...rest, name: run, to, run: { id: run, name: run }, patterns, picked, isWholeRun: true };
    const { isWhole, isTaken } = await this.call((workspace) =>
      fetchResults(workspace, { ...fetch, jobs: jobs.map((name) => ({ name, number: 1 })) }),
    );
    this.isTaken = isTaken;
    return { outcome: isWhole ? "whole" : "partial", files: readTree(to) };
  }

  /** Resolves with a function that starts a pod of a job. The job runs a shell line in the folder `work`. */
  async job(line, { name = "c", size = 1, download, spec, main, job, workspace, settings, ...options } = {}) {
    const linkPort = await freePort();
    const identity = {
      uid: name,
      name,
      number: 1,
      run: { id: name, name },
      step: "job",
      index: 0,
      label: name,
      after: [],
      size,
      ...job,
    };
    const own = {
      name: "w",
      port: this.port,
      job: identity,
      isRequired: true,
      keepsAll: this.isLasting,
      checkpointSeconds: 600,
      ...workspace,
    };
    return (index = 0) =>
      startPod(
        { args: ["bash", "-c", line], workingDir: "work", ...main },
        {
          ...options,
          index,
          spec: { size, transfer: { download }, ...spec },
          files: { "workspace-key": key, "workspace-address": "127.0.0.1", ...options.files },
          settings: { linkPort, workspace: own, ...settings },
        },
      );
  }

  /** Runs such a job to its end, and resolves with how its lead has ended. */
  async run(line, options = {}) {
    const start = await this.job(line, options);
    return Array.from({ length: options.size ?? 1 }, (_, index) => start(index))[0].done;
  }
}
