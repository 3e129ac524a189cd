import { readFileSync } from "node:fs";
import { split } from "shlex";
import { describe, expect, it } from "vitest";
import { checkers, sweeper } from "../../../../kinds.ts";
import { examine } from "../../../../manifests/load.ts";
import { InputError } from "../../../../terminal/errors.ts";
import { parseDependencies } from "./dependency.ts";
import { readJob } from "./job.ts";
import { sbatchManifest } from "./manifest.ts";
import { options } from "./options.ts";

const caller = { directory: "/home/ann/run", home: "/home/ann", user: "ann", host: "laptop" };

/** A script with one `#SBATCH` line. */
const headed = (line) => `#!/bin/bash\n#SBATCH ${line}\ntrue\n`;

function submission(script, { flags = "", variables, ...rest } = {}) {
  const isFolder = (path) => ["/home/ann/run/sub", "/home/ann/other", "/tmp"].includes(path);
  const words = [...split(flags), "job.sh"];
  return { ...caller, isFolder, script, words, variables: { MUSTER_IMAGE: "app", ...variables }, ...rest };
}

const jobOf = (...args) => readJob(submission(...args));

/** The manifest, which `run` must take with no warning. */
function manifestOf(...args) {
  const manifest = sbatchManifest(submission(...args), 77, sweeper);
  expect(examine(checkers, [{ name: "job", text: JSON.stringify(manifest) }], {}).diagnostics).toEqual([]);
  return manifest;
}

const mainOf = (...args) => manifestOf(...args).spec.containers[0];

it("a script becomes a MiniCluster that runs it once, in the submit directory", () => {
  const script = headed("-J '2 Big_Runs' -N2 -t 5 --no-requeue --signal=B:USR1@30 --open-mode=append -H");
  expect(manifestOf(script, { words: ["--queue=q", "job.sh", "-n", "x"] })).toEqual({
    apiVersion: "flux-framework.org/v1alpha2",
    kind: "MiniCluster",
    metadata: {
      name: "big-runs-77",
      labels: { "muster/job-id": "77" },
      annotations: { "muster/submitted-as": "ann/2 Big_Runs" },
    },
    spec: {
      runtime: "slurm",
      size: 2,
      tasks: 0,
      timeLimitSeconds: 300,
      backoffLimit: 0,
      suspend: true,
      jobLabels: { "kueue.x-k8s.io/queue-name": "q" },
      transfer: { folder: expect.stringMatching(/^dir-/) },
      slurm: {
        jobId: 77,
        name: "2 Big_Runs",
        script: "job.sh",
        user: "ann",
        submitHost: "laptop",
        append: true,
        signal: { name: "SIGUSR1", seconds: 30, batchShell: true },
      },
      containers: [
        {
          image: "app",
          useEntrypoint: true,
          launcher: true,
          args: ["-n", "x"],
          commands: { rawScript: script },
          workingDir: "/home/ann/run",
          volumes: { "submit-directory": { emptyDir: true, path: "/home/ann/run" } },
          resources: { requests: { cpu: "1" }, limits: { cpu: "1" } },
        },
      ],
    },
  });
});

it("an array is a sweep over its indexes, and a long name still fits its pods", () => {
  expect(manifestOf(headed(`-a 7,1-5:4%2 -J ${"x".repeat(80)} -H`)).spec).toMatchObject({
    suspend: true,
    transfer: { folder: expect.any(String) },
    actions: [
      {
        matrix: [{ name: "SLURM_ARRAY_TASK_ID", values: ["1", "5", "7"] }],
        concurrency: 2,
        minicluster: { slurm: { jobId: 77, array: "7,1-5:4" } },
      },
    ],
  });
});

it("--wrap makes a script for sh", () => {
  expect(jobOf(undefined, { words: ["--wrap", "a; b"] })).toMatchObject({
    script: "#!/bin/sh\na; b\n",
    slurm: { name: "wrap" },
  });
});

describe("the header", () => {
  it.each([
    ["#SBATCH -J a -J b # -J c", "b"],
    ["#SBATCH\t--job-name\t'a # b'", "a # b"],
    ['#SBATCH --job="a \\"b\\""', 'a "b"'],
    ["#SBATCH -J a\\ b#c", "a b"],
    ["#SBATCH-Ja", "a"],
    ["#SLURM -J a", "a"],
    ["#SLURM settings\n\n  # text\n#SBATCH\n#SBATCH -J a", "a"],
    ["#SBATCH --account=[budget code]\n#SBATCH -J $USER", "$USER"],
    ["##SBATCH -J a\n# SBATCH -J a\n #SBATCH -J a\n#sbatch -J a", "job.sh"],
    ["set -e\n#SBATCH -J a", "job.sh"],
  ])("%j names the job %j", (lines, name) => expect(jobOf(`#!/bin/sh\n${lines}`).slurm.name).toBe(name));

  it("yields to variables, and those to the command line", () => {
    const variables = { SBATCH_JOB_NAME: "variable", SBATCH_TIMELIMIT: "2", SBATCH_EXCLUSIVE: "0" };
    const job = jobOf(headed("-J header -t 1 -o header --mem=1G"), {
      variables,
      flags: "-t3 --mem-per-cpu=5",
    });
    expect(job).toMatchObject({
      slurm: { name: "variable", output: "header", exclusive: undefined },
      timeLimitSeconds: 180,
      resources: { limits: { memory: "5Mi" } },
    });
  });

  it("may follow blank lines, which the script then loses", () => {
    expect(jobOf(`\n \n${headed("-N2")}`)).toMatchObject({ script: headed("-N2"), layout: { pods: 2 } });
  });
});

it.each([
  // The options, and then the pods, the tasks, and each pod's CPUs and GPUs.
  ["-N3", [3, 0, 1, 0]],
  ["-N2 -n5 -c2", [2, 5, 6, 0]],
  ["-N2 --tasks-per-node=3", [2, 6, 3, 0]],
  ["-n5 --ntasks-per-node=2", [3, 5, 2, 0]],
  ["-N2-8 -n12 --ntasks-per-node=4", [3, 12, 4, 0]],
  ["-N4 -n2", [2, 2, 1, 0]],
  ["-n8", [1, 8, 8, 0]],
  ["-n9", [2, 9, 5, 0]],
  ["-n2 -c16", [2, 2, 16, 0]],
  ["-n20 -O", [1, 20, 1, 0]],
  ["-N2 --mincpus=3", [2, 0, 3, 0]],
  ["-N2 -B 2:3", [2, 12, 6, 0]],
  ["-w a,b[01-03,7]", [5, 0, 1, 0]],
  ["-n4 -c10 --gres=gpu:a100:4", [1, 4, 40, 4]],
  ["-N2 --gpus=4 --cpus-per-gpu=3", [2, 0, 6, 2]],
  ["--gpus=16", [2, 0, 1, 8]],
  ["--gpus=8 --gpus-per-node=4", [2, 0, 1, 4]],
  ["--gpus=4 --gpus-per-task=2", [1, 2, 2, 4]],
  ["-N2 --ntasks-per-node=4 --gpus-per-task=1", [2, 8, 4, 4]],
  ["-N2 --gpus-per-node=2 --ntasks-per-gpu=3", [2, 12, 6, 2]],
  ["-n4 --ntasks-per-gpu=2", [1, 4, 4, 2]],
  ["-n2 --tres-per-task=cpu=3,gres/gpu=1", [1, 2, 6, 2]],
])("%s is laid out as %j", (line, expected) => {
  const { size, tasks, slurm, containers } = manifestOf(headed(line)).spec;
  const { cpu, "nvidia.com/gpu": gpus = 0 } = containers[0].resources.limits;
  expect([size, tasks, Number(cpu), gpus]).toEqual(expected);
  expect(slurm.cpusPerNode ?? Math.ceil((tasks || size) / size) * (slurm.cpusPerTask ?? 1)).toBe(Number(cpu));
});

it.each([
  ["-n2 --mem-per-cpu=1G -s", { memory: "2Gi" }, { memory: "2Gi" }],
  [
    "-G2 --mem-per-gpu=100 -s",
    { memory: "200Mi", "nvidia.com/gpu": 2 },
    { memory: "200Mi", "nvidia.com/gpu": 2 },
  ],
  ["-c4 --exclusive --mem=0 --tmp=2G", { cpu: "4", "ephemeral-storage": "2Gi" }, undefined],
  ["-c4 --exclusive --oversubscribe", undefined, undefined],
])("%s requests %j", (line, requests, limits) => {
  expect(mainOf(headed(line)).resources ?? {}).toEqual({ requests, limits });
});

it.each([
  ["--export=ALL", undefined],
  ["--export=HERE,'A=$(B) c'", { HERE: "1", A: "$(B) c", SLURM_EXPORT_ENV: "HERE,A=$(B) c" }],
  ["--mem=1G -A a -p b", { SLURM_MEM_PER_NODE: "1024", SLURM_JOB_ACCOUNT: "a", SLURM_JOB_PARTITION: "b" }],
  ["-O -m plane=2", { SLURM_OVERCOMMIT: "1", SLURM_DISTRIBUTION: "plane", SLURM_DIST_PLANESIZE: "2" }],
])("%s gives the variables %j", (line, environment) => {
  expect(mainOf(headed(line), { variables: { HERE: "1" } }).environment).toEqual(environment);
});

it.each([
  ["--image=docker:ubuntu:24.04", "", "ubuntu:24.04"],
  ["--image=docker:27", "", "docker:27"],
  ["--container-image=docker://nvcr.io\\#nvidia/pytorch:24", "", "nvcr.io/nvidia/pytorch:24"],
  ["--container-image=nvcr.io#nvidia/pytorch:24 # text", "", "nvcr.io/nvidia/pytorch:24"],
  ["--container-image=/x/a.sqsh", "--image mine", "mine"],
])("%s %s runs %s", (line, flags, image) => expect(jobOf(headed(line), { flags }).image).toBe(image));

it.each([
  // The options and the submit directory, and then the folder that is sent, its path in the pods, and `spec.slurm`.
  ["-D sub -o ../a", "/home/ann/run", "/home/ann/run", "/home/ann/run", { chdir: "sub", output: "../a" }],
  ["-D ../other", "/home/ann/run", "/home/ann/other", "/home/ann/other", {}],
  [
    "-D /site/x -o /site/x/a -e /home/ann/run/l/b",
    "/home/ann/run",
    "/home/ann/run",
    "/site/x",
    { output: "/site/x/a", error: "l/b" },
  ],
  ["-D /tmp", "/home/ann/run", "/home/ann/run", undefined, {}],
  ["-o /home/ann/l/a -e l/b", "/home/ann", "/home/ann", undefined, { output: "l/a", error: "l/b" }],
  ["-o /logs/%j.out -e /dev/null", "/opt/x", "/opt/x", undefined, { output: "%j.out", error: "/dev/null" }],
  [
    "-o ../a --claim c:/data -e /data/b",
    "/home/ann/run",
    "/home/ann/run",
    "/home/ann/run",
    { output: "a", error: "/data/b" },
  ],
  ["--claim c:/data -D /data/x", "/home/ann/run", undefined, "/data/x", {}],
])("%s from %s sends %s to %s", (line, directory, local, workingDir, slurm) => {
  expect(jobOf(headed(line), { directory })).toMatchObject({ folder: { workingDir }, slurm });
  expect(jobOf(headed(line), { directory }).folder.local).toBe(local);
  expect(mainOf(headed(line), { directory }).workingDir).toBe(workingDir);
});

it.each([
  [headed("-N2 -n2 -t1"), []],
  [
    headed("-A a --mail-type=END -A b --gres=gpu:v100:1,nvme:9 --begin=now\n#PBS -q a"),
    ["no effect here: --account, --mail-type, the GPU type v100, --gres=nvme, --begin, #PBS lines"],
  ],
  [headed("-n 16"), ["spread over 2 pods"]],
  [headed("-o /logs/a"), ["/logs/a would be lost with the pod, so the job writes a"]],
  [headed("--export=GONE"), ["--export names GONE"]],
  ["true\n#SBATCH -N2", ["job.sh:2: as in Slurm, #SBATCH lines have no effect after the first command"]],
  ["cat <<END\n#SBATCH -N2\nEND", []],
  [
    "echo $A $B ${C:-1} $D $PATH",
    ["reads A, B, C, which are set here and not in the job; --export=ALL,A,B,C sends"],
  ],
  ["#SBATCH --export=A\necho $A $B", ["--export=ALL,A,B sends it"]],
  ["source ~/env", ["home folder is the image's"]],
])("%j is accepted with the notes %j", (script, notes) => {
  const variables = { A: "1", B: "", C: "1", PATH: "/bin" };
  expect(jobOf(script, { variables }).notes).toEqual(notes.map((note) => expect.stringContaining(note)));
});

it.each([
  ["hetjob", "hetjob: heterogeneous jobs"],
  ["--begin=now+1hour", "--begin: a job cannot wait for a time"],
  ["--bb=x", "--bb: there are no burst buffers"],
  ["--export-file=x", "--export-file: "],
  ["--gres=fpga:1", '--gres: the resource "fpga"'],
  ["-d aftercorr:1", '-d: the type "aftercorr"'],
  ["-d afterok:1?afterok:2", "-d: a job cannot wait for one of several"],
  ["-d afterok:$ID", '-d: "$ID" is not a job\'s id'],
  ["-d afterok:1_2", "-d: a job cannot wait for 1_2 alone"],
  ["-m arbitrary", "-m: arbitrary needs"],
  ["--container-image=a.sqsh", "--container-image: a.sqsh is a file"],
  ["-N2 -n5 --ntasks-per-node=2", "-N: the job needs 3 nodes"],
  ["-N 20000", "-N: a job has at most 10000 pods"],
  ["--mem=1G --mem-per-cpu=1G", "--mem-per-cpu: cannot be used with --mem"],
  ["--mem=1.5G", '--mem: "1.5G" is not a whole size'],
  ["--nodes={{ nodes }}", '--nodes: "nodes" is no option'],
  ["--export=a-b=1", '--export: "a-b" is not the name'],
  ["--claim data", "--claim: It must be CLAIM:/PATH"],
  ["--nodez=1", "unrecognized option '--nodez'"],
  ["–N 2", '"–N" starts with a typographic dash'],
  ["-J 'a", "the quote ' is not closed"],
])("%s is refused with its line", (line, message) => {
  expect(() => jobOf(headed(line))).toThrow(InputError);
  expect(() => jobOf(headed(line))).toThrow(`job.sh:2: ${message}`);
});

it("a dependency has Slurm's forms", () => {
  expect(parseDependencies("4,afterok:1:2_*,afternotok:3,singleton")).toEqual([
    { id: 4, outcome: "Any" },
    { id: 1, outcome: "Succeeded" },
    { id: 2, outcome: "Succeeded" },
    { id: 3, outcome: "Failed" },
    "singleton",
  ]);
});

it("the reference names every option and variable", () => {
  const words = new Set(readFileSync("docs/sbatch.md", "utf8").match(/[\w-]+/g));
  const names = Object.entries(options).flatMap(([name, { variable = [] }]) =>
    [`--${name}`, variable].flat(),
  );
  expect(names.filter((name) => !words.has(name))).toEqual([]);
});
