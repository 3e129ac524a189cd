import { expect } from "vitest";
import { prepareExample } from "../../support/examples.ts";
import { clusterTest, test } from "../../support/fixtures.ts";
import { evict } from "../../support/outcomes.ts";
import { tryFromOutside } from "../../support/outsider.ts";
import { images, torch } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

/** The loss and the weights with which each task ended. */
const endsOf = (log) => log.match(/(?<=ends with )loss .*/g);

test("the example trains to the same weights in every pod, and so it does when a pod is evicted halfway", async ({
  bare: site,
}) => {
  const { code, stdout } = await site.muster("run", "examples/torch.yaml", "--rm");
  const [end] = endsOf(stdout);
  expect([code, endsOf(stdout)]).toEqual([0, [end, end, end]]);
  expect(Number(end.split(" ")[1])).toBeLessThan(0.5);

  await site.startOperator();
  const example = await prepareExample(site, "torch");
  await site.create(
    example({ environment: { CHECKPOINT: "/shared/model", PAUSE: "0.2" } }, { spread: "required" }),
  );
  await until(async () => (await site.log()).includes("saved step 30"));
  await evict(await site.pod(1));
  expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 2 });
  const log = await site.log();
  expect(log).toMatch(/rank 1 of 3 starts at step [345]0/);
  expect(endsOf(log)).toEqual(Array(3).fill(expect.stringContaining(end.split(" and ")[0])));
  expect(new Set(endsOf(log)).size).toBe(1);
});

/**
 * Two ranks under one torchrun share their output. Because torchrun starts Python unbuffered, print would write a line and its
 * line break apart, and another rank's line could come between them. The program therefore writes each line in one call.
 */
const program = `
import os, signal, sys, torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor([dist.get_rank()])
dist.all_reduce(total)
sys.stdout.write(f"task {os.environ['MUSTER_TASK']}: rank {dist.get_rank()} of {dist.get_world_size()}, local rank {os.environ['LOCAL_RANK']}, sum {total.item()}\\n")
if os.environ["RANK"] == os.environ.get("CRASH"): os.kill(os.getpid(), signal.SIGSEGV)
dist.barrier()
dist.destroy_process_group()
`;

function complete(site, main) {
  site.write("train.py", program);
  const own = { image: images.torch, volumes: site.volumes, workingDir: "/shared" };
  return site.complete(torch({ ...own, ...main }, { size: 2, tasks: 3, spread: "required" }));
}

clusterTest.for([
  ["as the command, with a task for each process", { command: "torchrun train.py" }, [0, 1, 2]],
  ["in a script, which is each pod's task", { commands: { script: "true && torchrun train.py" } }, [0, 0, 1]],
  ["under uv", { command: "uv run --no-project torchrun train.py" }, [0, 0, 1]],
  ["under Accelerate", { command: "accelerate launch --multi_gpu --num_processes 2 train.py" }, [0, 0, 1, 1]],
  ["where Muster cannot see it", { commands: { script: "run=torchrun; \\$run train.py" } }, [0, 1, 2]],
])("torchrun needs no flags %s", async ([, main, tasks], { site }) => {
  const { phase, log } = await complete(site, main);
  const sum = (tasks.length * (tasks.length - 1)) / 2;
  const lines = tasks.map(
    (task, rank) => `task ${task}: rank ${rank} of ${tasks.length}, local rank ${rank % 2}, sum ${sum}`,
  );
  expect([phase, log.match(/^task .*/gm).sort()]).toEqual(["Succeeded", lines]);
});

clusterTest.for(["python", "torchrun"])(
  "the task that crashes under %s gets the blame",
  async (first, { site }) => {
    expect(await complete(site, { command: `${first} train.py`, environment: { CRASH: "2" } })).toMatchObject(
      {
        reason: "WorkloadFailed",
        attempts: 1,
        failure: {
          task: 2,
          pod: expect.stringMatching(/^c-1-/),
          signal: "SIGSEGV",
          output: expect.stringContaining("rank 2 of 3"),
        },
      },
    );
  },
);

clusterTest(
  "a pod outside the job cannot reach torchrun's store, and reaches a task's own port",
  async ({ site }) => {
    site.write(
      "serve.py",
      `import os, socket, time
server = socket.create_server(("", 7000))
if os.environ["RANK"] == "0": open("port", "w").write(os.environ["MASTER_PORT"])
while not os.path.exists("go"): time.sleep(0.2)`,
    );
    const main = {
      image: images.torch,
      command: "torchrun serve.py",
      volumes: site.volumes,
      workingDir: "/shared",
    };
    await site.create(torch(main, { size: 2 }));
    const store = await until(() => site.read("port"));
    const { podIP } = (await site.pod(0)).status;
    expect(
      await tryFromOutside(
        site,
        [store, 7000].map((port) => [podIP, port]),
      ),
    ).toEqual(new Set([7000]));
    site.write("go");
    expect((await site.ended()).phase).toBe("Succeeded");
  },
);

const inScript = (line) => ({ commands: { rawScript: `echo starting\n${line}` } });

clusterTest.for([
  [
    "--standalone in the command",
    { command: "torchrun --standalone train.py" },
    "--standalone cannot span pods",
  ],
  [
    "--nnodes 1 in the command",
    { command: "torchrun --nnodes 1 --node-rank 0 --master-addr 127.0.0.1 train.py" },
    "torchrun spans 1 of 2 pods",
  ],
  ["--standalone in a script", inScript("torchrun --standalone train.py"), "--standalone"],
  ["both in a script", inScript("torchrun --standalone --nnodes 1 train.py"), "--standalone"],
  ["DeepSpeed's launcher", { command: "deepspeed train.py" }, "write torchrun in its place"],
])("%s would form a group in each pod, and is no success", async ([, main, message], { site }) => {
  const { phase, log } = await complete(site, main);
  expect([phase, log]).toEqual(["Failed", expect.stringContaining(message)]);
});
