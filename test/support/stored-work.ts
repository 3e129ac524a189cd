/** Objects as the API server holds them once their work has ended, for the tests of `muster report`. */

const origin = Date.parse("2027-01-01T00:00:00Z");

/** The instant this many seconds after each object's creation. */
export const at = (seconds) => new Date(origin + 1000 * seconds).toISOString().replace(".000Z", "Z");

export const stored = (name, spec, status) => ({
  metadata: { name, namespace: "lab", creationTimestamp: at(0) },
  spec,
  status,
});

const times = (created, started, ended) => ({
  creationTime: at(created),
  startTime: at(started),
  completionTime: at(ended),
});

const container = { image: "my/solver", command: "solve" };

export const coloured =
  "10%\r80%\r\n\x1b[1;31merror:\x1b[0m see \x1b]8;;https://example.com\x1b\\the guide\x1b]8;;\x1b\\";

/** A point that has failed. */
export const failure = {
  phase: "Failed",
  reason: "WorkloadFailed",
  message: `task 0 exited with 3\n${coloured}`,
};

/** A sweep of MiniClusters that ran in turn. `resultAt` gives each record's own fields, from the point's values. */
export function sweep(variables, resultAt, minicluster = {}) {
  const matrix = Object.entries(variables).map(([name, given]) => ({
    name,
    ...(given.field ? given : { values: given }),
  }));
  const points = matrix.reduce(
    (all, { values }) => all.flatMap((point) => values.map((value) => [...point, value])),
    [[]],
  );
  let end = 0;
  const children = points.map((point) => {
    const result = { phase: "Success", attempts: 1, workSeconds: 1.5, ...resultAt(...point) };
    return { ...times(end, end + 2, (end += 3 + Math.ceil(result.workSeconds ?? 1))), ...result };
  });
  const phase = children.every((child) => child.phase === "Success") ? "Success" : "Failed";
  const action = {
    name: "run",
    action: "MiniCluster",
    matrix,
    minicluster: { containers: [container], ...minicluster },
  };
  const steps = [{ name: "run", phase, ...times(0, 2, end), children }];
  return stored(
    "study",
    { actions: [action] },
    { phase, message: "every point has ended", completionTime: at(end), steps },
  );
}

/** Outputs are text. */
export const giving = (outputs) => ({
  outputs: Object.fromEntries(Object.entries(outputs).map(([name, value]) => [name, String(value)])),
});

/** Two inputs at five sizes. The large one does not fit in one pod. */
export const scalingStudy = sweep(
  { MESH: ["coarse", "fine"], PODS: { field: "size", values: [1, 2, 4, 8, 16] } },
  (mesh, pods) => {
    if (mesh === "fine" && pods === 1) return { ...failure, reason: "OutOfMemory", workSeconds: 0.25 };
    const workSeconds = mesh === "fine" ? 2.125 + 96 / pods : 1.001 + 16 / pods;
    return {
      workSeconds,
      cpuSeconds: 0.9 * workSeconds * pods,
      peakMemoryBytes: 2 ** (mesh === "fine" ? 33 : 30) / pods,
    };
  },
);

/** Ten seconds, in which a fault kills a server at 6. */
export const experiment = (() => {
  const step = (name, action, span, child = {}, phase = "Success") => ({
    action: { name, action },
    record: {
      name,
      phase,
      ...times(...span),
      children: [{ phase: "Success", attempts: 1, ...times(...span), ...child }],
    },
  });
  const steps = [
    step("primary", "Service", [0, 1, 6], {
      phase: "Failed",
      reason: "PodDeleted",
      message: "its pod was deleted",
    }),
    step("replica", "Service", [1, 2, 10], { phase: "Stopped" }, "Deleted"),
    step("load", "Call", [2, 2, 5], giving({ KEYS: 10001 })),
    step("kill", "Chaos", [6, 6, 6]),
    step("check", "Call", [7, 8, 10], giving({ LATENCY_SECONDS: "1.234567e-05", READS: 123456789012 })),
  ];
  return stored(
    "failover",
    { actions: steps.map(({ action }) => action) },
    {
      phase: "Success",
      message: "5 of 5 actions succeeded",
      completionTime: at(10),
      steps: steps.map(({ record }) => record),
    },
  );
})();

const clusterStatus = {
  ...{ size: 2, maximumSize: 2, selector: "", jobid: "", attempts: 1 },
  ...{
    startTime: at(20),
    scheduledTime: at(22),
    containersTime: at(28),
    readyTime: at(30),
    completionTime: at(190),
  },
};

const resources = { requests: { cpu: "2", memory: "1Gi" }, limits: { cpu: "4", memory: "1Gi" } };
const clusterSpec = { runtime: "plain", size: 2, containers: [{ ...container, resources }] };

/** A job that was stored before usage was measured. */
export const earlierJob = stored("earlier", clusterSpec, {
  ...{
    ...clusterStatus,
    phase: "Succeeded",
    reason: "Completed",
    message: "the work exited with 0",
    exitCode: 0,
  },
  ...giving({ ENERGY: "-76.4021" }),
});

/** Two attempts, of 30 and 60 seconds. The second has two steps and fails, and its pods then wait for a download. */
export const failedJob = stored("relax", clusterSpec, {
  ...{ ...clusterStatus, phase: "Failed", reason: "WorkloadFailed", exitCode: 3, attempts: 2 },
  message: "task 1 in relax-1 exited with 3",
  failure: { task: 1, pod: "relax-1", node: "node-7", exitCode: 3, output: coloured },
  stepCount: 2,
  steps: [
    { id: 0, name: "mesh", tasks: 2, pods: 2, startTime: at(70.25), seconds: 19.75, exitCode: 0 },
    { id: 1, name: "solve", tasks: 4, pods: 2, startTime: at(90), seconds: 40, exitCode: 3 },
  ],
  usage: {
    ...{
      workSeconds: 90,
      cpuSeconds: 265.5,
      peakMemoryBytes: 800 * 2 ** 20,
      busiestCores: 1.56,
      podCount: 2,
    },
    ...{ startTime: at(30), intervalSeconds: 10 },
    attempts: [
      { number: 1, startTime: at(30), seconds: 30 },
      { number: 2, startTime: at(70), seconds: 60 },
    ],
    pods: [
      {
        rank: 0,
        cpuSeconds: 140,
        peakMemoryBytes: 800 * 2 ** 20,
        cpu: "1 1 2 - 1 1 2 2 2 2",
        memory: "90 200 600 - 90 200 600 700 800 800",
      },
      {
        rank: 1,
        cpuSeconds: 125.5,
        peakMemoryBytes: 500 * 2 ** 20,
        cpu: "0.5 0.8 1.9 - 0.5 0.8 1.9 3 1.9 1.25",
        memory: "60 150 400 - 60 150 400 450 500 500",
      },
    ],
  },
  record: {
    image: "registry.example.com/chemistry/solver:2.1",
    imageDigest: `sha256:${"9f2c41d7".repeat(8)}`,
    submitter: "ada",
    command: "muster sbatch --image registry.example.com/chemistry/solver:2.1 relax.sh",
  },
});

export const call = stored(
  "flush",
  { services: ["db-1", "db-2", "db-3"], command: ["flush"] },
  {
    ...{
      phase: "Failed",
      reason: "AtLeastOneJobHasFailed",
      message: "flush-2 on db-2 exited with 28",
      completionTime: at(6),
    },
    results: [
      {
        target: "db-1",
        phase: "Success",
        exitCode: 0,
        startTime: at(1.25),
        completionTime: at(2.5),
        stdout: "saved 4411 keys\n",
        ...giving({ KEYS: 4411 }),
      },
      {
        target: "db-2",
        phase: "Failed",
        reason: "CommandFailed",
        message: "it exited with 28",
        exitCode: 28,
        startTime: at(4.5),
        completionTime: at(5.75),
        stderr: coloured,
      },
      { target: "db-3" },
    ],
  },
);

export const repeatingCall = stored(
  "nightly",
  { services: ["db"], command: ["backup"], repeat: { cron: "0 0 * * *" } },
  {
    ...{ phase: "Running", reason: "Repeating", message: "the last run succeeded", health: "Healthy" },
    ...{ lastSuccessTime: at(3 * 86_400 + 40), nextScheduleTime: at(4 * 86_400) },
    runs: [1, 2, 3].map((day) => ({
      ...{
        name: `nightly-${day}`,
        scheduledTime: at(day * 86_400),
        startTime: at(day * 86_400),
        completionTime: at(day * 86_400 + 40),
      },
      ...(day === 2
        ? { phase: "Failed", reason: "AtLeastOneJobHasFailed", message: "the disk is full" }
        : { phase: "Success" }),
    })),
  },
);

const ended = { startTime: at(3), completionTime: at(9) };
const condition = { status: "True", message: "", lastTransitionTime: at(9) };

export const batch = stored(
  "caches",
  { cluster: "grid", config: "create cache a\ncreate cache a" },
  {
    ...{
      phase: "Failed",
      reason: "line 2 failed",
      message: "line 2 failed",
      ...ended,
      output: "the cache a exists\n",
    },
    conditions: [{ ...condition, type: "Complete", status: "False", reason: "CommandFailed" }],
  },
);

export const service = stored(
  "db",
  { containers: [{ name: "main", image: "my/db" }] },
  { phase: "Failed", reason: "ContainerFailed", message: "main exited with 1", ...ended, output: coloured },
);

export const chaos = stored(
  "kill",
  { raw: "" },
  { phase: "Success", message: "killed db-2", ...ended, victims: [{ name: "db-2" }] },
);

/** This serves as a Cluster and as a Cascade. */
export const group = stored(
  "pool",
  { templateRef: "sh", instances: 2 },
  {
    ...{ phase: "Success", message: "1 of 2 jobs succeeded", startTime: at(1), completionTime: at(9) },
    results: [
      { phase: "Success", ...times(0, 1, 3) },
      { ...failure, ...times(4, 6, 9) },
    ],
  },
);

/** An object of each kind, after the name of that kind's controller. */
export const everyKind = [
  ["minicluster", failedJob],
  ["minicluster", earlierJob],
  ["scenario", scalingStudy],
  ["scenario", experiment],
  ["call", call],
  ["call", repeatingCall],
  ["batch", batch],
  ["service", service],
  ["chaos", chaos],
  ["cluster", group],
  ["cascade", { ...group, metadata: { ...group.metadata, name: "kills" } }],
];
