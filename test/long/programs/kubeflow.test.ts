import { expect } from "vitest";
import { clusterTest } from "../../support/fixtures.ts";
import { pyTorchJob, replicas } from "../../support/kubeflow.ts";
import { runJob } from "../../support/kubeflow-runs.ts";
import { images } from "../../support/specs.ts";

clusterTest("the example PyTorchJob trains on three pods, with no operator", async ({ bare }) => {
  const { code, stdout } = await bare.muster("run", "examples/pytorchjob.yaml");
  expect([code, stdout.match(/^rank .*/gm).sort()]).toEqual([
    0,
    [0, 1, 2].map((rank) => `rank ${rank} of 3: y = 3.00x + 2.00`),
  ]);
});

clusterTest(
  "an elastic PyTorchJob forms one group, and the process that crashes under its torchrun is named",
  async ({ bare }) => {
    bare.write(
      "crash.py",
      `import os, signal, sys, torch.distributed as dist
dist.init_process_group("gloo")
dist.barrier()
if dist.get_rank() == 3:
    sys.stdout.write(f"3 of {dist.get_world_size()} is in pod {os.environ['MUSTER_POD_NAME']}\\n")
    os.kill(os.getpid(), signal.SIGSEGV)
dist.barrier()`,
    );
    const main = {
      image: images.torch,
      command: ["torchrun", "/shared/crash.py"],
      volumeMounts: [{ name: "shared", mountPath: "/shared" }],
    };
    const pod = { volumes: [{ name: "shared", hostPath: { path: bare.path("") } }] };
    const elasticPolicy = { minReplicas: 1, maxReplicas: 4, nProcPerNode: 2 };
    const { stdout, stderr, status } = await runJob(
      bare,
      pyTorchJob({ Worker: replicas(2, main, { pod }) }, { elasticPolicy }),
    );
    expect(stderr).toContain("runs at a fixed size of 2 pods");
    expect(status).toMatchObject({
      reason: "WorkloadFailed",
      attempts: 1,
      failure: { task: 3, signal: "SIGSEGV", pod: /^3 of 4 is in pod (.*)/m.exec(stdout)[1] },
    });
  },
);
