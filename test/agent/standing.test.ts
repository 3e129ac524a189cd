import { writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { bridgeReader } from "../../src/minicluster/cli/pod-agent.ts";
import { encodeFrame } from "../../src/protocol/frames.ts";
import { localCluster } from "../support/local-pod.ts";

/** Sends the lead a request, as the CLI does. Resolves with the last answer, the job's id and its output. */
function ask(lead, request) {
  const [bridge, read] = [lead.exec("bridge"), bridgeReader()];
  const seen = { output: "", answers: [] };
  bridge.stdin.write(encodeFrame(request));
  return new Promise((resolve) =>
    bridge.stdout.on("data", (data) => {
      for (const answer of read(data)) {
        seen.answers.push(answer);
        seen.id ??= answer.id;
        if (answer.type === "output") seen.output += Buffer.from(answer.bytes);
        if (!["done", "refused", "steps"].includes(answer.type)) continue;
        bridge.stdin.end();
        resolve({ ...answer, ...seen, lines: seen.output.split("\n").filter(Boolean).sort() });
      }
    }),
  );
}

/** A standing cluster of two pods with two CPUs each. */
async function standing(runtime = "plain") {
  const start = await localCluster({ resources: { limits: { cpu: 2 } } }, { runtime, interactive: true });
  const pods = [start(0), start(1)];
  const submit = (line, fields, follow = true) => {
    const job = { name: "job", args: ["bash", "-c", line], environment: {}, pods: 2, tasks: 2, ...fields };
    return ask(pods[0], { type: "start-job", job, follow });
  };
  const read = (id, fields) => ask(pods[0], { type: "read-job", id, offset: 0, follow: true, ...fields });
  const untilPrinted = (id, count) =>
    expect
      .poll(async () => (await read(id, { follow: false })).lines.length, { timeout: 20_000 })
      .toBe(count);
  return { start, pods, submit, read, untilPrinted };
}

const saver = "trap 'echo saved; exit 0' TERM; echo up; sleep 1000 & wait";

describe("a standing cluster with no Flux", () => {
  it("runs one job after another, each with its own variables, script, folder and input", async () => {
    const { submit, pods } = await standing();
    const first = await submit("echo $MUSTER_TASK/$MUSTER_TASKS $MUSTER_POD $A", {
      tasks: 3,
      environment: { A: "x" },
    });
    expect([first.result.exitCode, first.lines]).toEqual([0, ["0/3 0 x", "1/3 0 x", "2/3 1 x"]]);
    writeFileSync(pods[0].path("input"), "text\n".repeat(200_000));
    const script = 'echo "$1$A ${PWD##*/} $(wc -l)"';
    const second = await submit("", {
      script,
      args: ["arg"],
      workingDir: "own",
      input: { path: pods[0].path("input") },
    });
    expect([second.lines, pods[0].has("input")]).toEqual([["arg own 0", "arg own 200000"], false]);
  });

  it("stops a job when a task fails, and names that task", async () => {
    const { submit } = await standing();
    const { result } = await submit("((MUSTER_TASK)) && exit 4; sleep 1000");
    expect(result).toEqual({ exitCode: 4, message: "task 1 in pod c-1 exited with 4" });
    expect(await submit("", { args: ["absent"], pods: 1, tasks: 1 })).toMatchObject({
      result: { exitCode: 127 },
      output: expect.stringContaining("absent: command not found"),
    });
  });

  it("holds a job back until there are CPUs for it, and takes a cancelled job for no success", async () => {
    const { submit, read, pods, untilPrinted } = await standing();
    const first = await submit(saver, { tasks: 4 }, false);
    await untilPrinted(first.id, 4);
    const second = await submit("echo second", { pods: 1, tasks: 1 }, false);
    const { steps } = await ask(pods[0], { type: "list-steps" });
    expect(steps.map(({ id, state }) => [id, state])).toEqual([
      [first.id, "running"],
      [second.id, "waiting"],
    ]);
    await ask(pods[0], { type: "cancel-job", id: first.id });
    const { result, output } = await read(first.id);
    expect([result, output.match(/saved/g).length]).toEqual([
      { exitCode: 1, message: "it was cancelled" },
      4,
    ]);
    expect((await read(second.id)).lines).toEqual(["second"]);
  });

  it("gives a reader that comes back only the rest", async () => {
    const { submit, read } = await standing();
    const { id, answers, output } = await submit("seq 200000", { pods: 1, tasks: 1 });
    const { offset, bytes } = answers.find(({ type }) => type === "output");
    expect((await read(id, { offset })).output).toBe(output.slice(bytes.length));
    expect(output).toMatch(/^1\n[^]*\n200000\n$/);
  });

  it("fails a job at its time limit, and one that loses a pod, and uses the new pod", async () => {
    const { submit, read, pods, start, untilPrinted } = await standing();
    expect((await submit(saver, { seconds: 1 })).result).toEqual({
      exitCode: 1,
      message: "its time limit passed",
    });
    const { id } = await submit(saver, {}, false);
    await untilPrinted(id, 2);
    await pods[1].stop();
    expect((await read(id)).result).toEqual({ exitCode: 1, message: "pod c-1 was lost" });
    const later = submit("echo $MUSTER_POD");
    start(1);
    expect((await later).lines).toEqual(["0", "1"]);
  });

  it("runs the jobs of a new lead in a worker that has stopped one of the last lead's", async () => {
    const { submit, pods, start } = await standing();
    expect((await submit("((MUSTER_TASK)) || exit 1; sleep 1000")).result.exitCode).toBe(1);
    await pods[0].stop();
    pods[0] = start(0);
    expect((await submit("sleep 0.2")).result.exitCode).toBe(0);
  });

  it("refuses a job that could never start, and lets one that states no CPUs have more tasks than CPUs", async () => {
    const { submit, read } = await standing();
    expect((await submit(":", { pods: 3, tasks: 3 })).message).toContain("has 2 pods, each with 2 CPUs");
    expect((await submit(":", { cpusPerTask: 3 })).type).toBe("refused");
    expect((await submit("echo $MUSTER_POD", { pods: 0, tasks: 6 })).lines.join("")).toBe("000111");
    expect((await read("none")).message).toBe("c has no job none");
  });

  it("lets a job run srun under slurm, although it holds CPUs itself", async () => {
    const { submit } = await standing("slurm");
    expect((await submit("srun printenv SLURMD_NODENAME", { pods: 1, tasks: 1 })).lines).toEqual([
      "c-0",
      "c-1",
    ]);
  });

  it("gives the tasks PyTorch's variables under torch, with a port for each job", async () => {
    const { submit } = await standing("torch");
    const line = "echo $RANK/$WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE $MASTER_ADDR:$MASTER_PORT";
    const [first, second] = [await submit(line, { tasks: 3 }), await submit(line)];
    const port = Number(first.lines[0].split(":")[1]);
    expect(first.lines).toEqual(
      ["0/3 0/2", "1/3 1/2", "2/3 0/1"].map((start) => `${start} 127.0.0.1:${port}`),
    );
    expect(second.lines[0]).toBe(`0/2 0/1 127.0.0.1:${port + 1}`);
  });
});
