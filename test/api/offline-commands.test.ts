import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { seconds } from "../../src/terminal/options.ts";
import { muster } from "../support/cli.ts";
import { awkwardArguments, writeTree } from "../support/desk.ts";

const dryRun = (flags, program = ["true"], options = {}) =>
  muster(["submit", "--dry-run", ...flags.split(" "), "--", ...program], options);

describe("submit --dry-run", () => {
  it("prints a valid manifest with every flag, and with the arguments as they are", async () => {
    const flags =
      "--runtime openmpi --image app --nodes 4 --ntasks 8 --cpus 2 --mem 4G --gpus 1 -t 1:30:00 -e A=b=c -e HERE " +
      "--claim data:/data --queue research --retries 2 --upload in.lj --download dump.*";
    const { stdout } = await dryRun(flags, ["./My_Solver.x", ...awkwardArguments], { env: { HERE: "yes" } });
    const amounts = { cpu: "2", memory: "4Gi", "nvidia.com/gpu": 1 };
    expect(parse(stdout, { version: "1.1" })).toEqual({
      apiVersion: "flux-framework.org/v1alpha2",
      kind: "MiniCluster",
      metadata: { name: "my-solver" },
      spec: {
        runtime: "openmpi",
        size: 4,
        tasks: 8,
        timeLimitSeconds: 5400,
        retries: 2,
        jobLabels: { "kueue.x-k8s.io/queue-name": "research" },
        containers: [
          {
            image: "app",
            useEntrypoint: true,
            args: ["./My_Solver.x", ...awkwardArguments],
            environment: { A: "b=c", HERE: "yes" },
            resources: { requests: amounts, limits: amounts },
            volumes: { data: { claimName: "data", path: "/data" } },
          },
        ],
      },
    });
    expect(stdout).toMatch(/^# Run it with: muster run FILE --upload in.lj --download 'dump.\*'\n/);
    expect(await muster(["validate", "-"], { input: stdout })).toMatchObject({ code: 0, stderr: "" });
  });

  it("starts from a manifest, and reads a script from Windows as a clean one", async () => {
    const folder = mkdtempSync(join(tmpdir(), "muster-test-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeTree(folder, { "job.sh": "\ufeff#!/bin/bash\r\n#SBATCH -N 2\r\necho $i\r\n" });
    const { stdout, stderr } = await dryRun(`-f examples/hello-mpich.yaml -N 2 --script ${folder}/job.sh`, [
      "x",
    ]);
    const { metadata, spec } = parse(stdout);
    expect([metadata.name, spec.runtime, spec.size]).toEqual(["hello-mpich", "mpich", 2]);
    expect(spec.containers).toEqual([
      {
        image: "localhost/muster/mpi:dev",
        args: ["x"],
        commands: { rawScript: "#!/bin/bash\n#SBATCH -N 2\necho $i\n" },
      },
    ]);
    expect(stderr).toContain("#SBATCH lines have no effect");
  });

  it.concurrent.each([
    ["-N 2", "--image"],
    ["--image app -n 8", "for 8 tasks, use --tasks, or for a job script `muster sbatch`"],
    ["--image app --memory 4000", "such as 512M or 4G"],
    ["--image app -N 4 --tasks 2", "some of the 4 pods with no task"],
    ["--image app --launcher", "--launcher needs --runtime"],
    ["--image app --download dump.0 dump.1", "dump.1 belongs to no flag"],
    ["--into box --image app", "--image cannot be used with --into"],
  ])("refuses %s", async (flags, message) => {
    expect(await dryRun(flags)).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });
});

it("a time limit is read as Slurm reads it, or as a duration", () => {
  const texts = ["10", "10:30", "1:00:30", "2-12", "1-0:30", "1-00:00:01", "90s", "1h30m"];
  expect(texts.map(seconds)).toEqual([600, 630, 3630, 216_000, 88_200, 86_401, 90, 5400]);
});

it("a v1alpha1 manifest is sent to convert, which names what it leaves out", async () => {
  const input = `apiVersion: flux-framework.org/v1alpha1
kind: MiniCluster
metadata: {name: old}
spec:
  size: 2
  fluxRestful: {port: 5000}
  volumes:
    data: {storageClass: hostpath, path: /srv/data}
    far: {storageClass: nfs, path: /export}
  containers:
    - image: app
      command: solver
      preCommand: source /etc/profile
      fluxOptionFlags: -ompi=openmpi@5
      environment: {VERSION: 1.10}
      commands: {pre: cd /data, runFluxAsRoot: true}
      volumes: {data: {path: /data}, far: {path: /far, readonly: true}}
      existingVolumes: {own: {path: /own, claimName: mine}}
`;
  const refusal = await muster(["validate", "-"], { input });
  expect(refusal).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^<stdin>:1:1: error: .*muster convert.*\n.* 1 error/),
  });
  const { code, stdout, stderr } = await muster(["convert", "-"], { input });
  expect([code, parse(stdout).spec]).toEqual([
    0,
    {
      size: 2,
      flux: { optionFlags: "-ompi=openmpi@5", container: { disable: true } },
      containers: [
        {
          image: "app",
          command: "solver",
          environment: { VERSION: "1.10" },
          commands: { pre: "source /etc/profile\ncd /data" },
          volumes: {
            data: { path: "/data", hostPath: "/srv/data" },
            far: { path: "/far", readOnly: true, claimName: "far-claim" },
            own: { path: "/own", claimName: "mine" },
          },
        },
      ],
    },
  ]);
  expect(stderr.match(/(?<=warning: )[^:]+/g).sort()).toEqual([
    "spec.containers[0].commands.runFluxAsRoot",
    "spec.fluxRestful",
    "spec.volumes.far",
  ]);
  expect(await muster(["validate", "-"], { input: stdout })).toMatchObject({ code: 0, stderr: "" });
});
