/** The ways in which a rendered object is meant to differ from the release's. Any other difference is a break. */

/** The exit codes with which each container's pod is replaced, and whether an eviction can excuse one. */
function meaningOf({ rules }) {
  const replaced = {};
  for (const { onExitCodes } of rules.filter(({ action }) => action === "FailJob")) {
    if (!onExitCodes) continue;
    const { containerName, operator, values } = onExitCodes;
    const earlier = replaced[containerName] ?? Array.from({ length: 255 }, (_, index) => index + 1);
    replaced[containerName] = earlier.filter((code) => values.includes(code) === (operator === "NotIn"));
  }
  const excuses = rules
    .filter(({ action }) => action === "Count")
    .flatMap((rule) => rule.onPodConditions ?? []);
  return { replaced, excusesEviction: excuses.some(({ type }) => type === "DisruptionTarget") };
}

/** Reduces a Job's failure policy to its meaning, and its probe's script to the file that makes a pod ready. */
export function summarize(object) {
  if (object.kind !== "Job" || !object.spec.podFailurePolicy) return object;
  const job = structuredClone(object);
  job.spec.podFailurePolicy = meaningOf(job.spec.podFailurePolicy);
  for (const { readinessProbe } of job.spec.template.spec.containers) {
    const command = readinessProbe?.exec.command;
    command?.push(/[^ ]+\/joined/.exec(command.pop())[0]);
  }
  return job;
}

function changeJob({ metadata, spec }) {
  const pod = spec.template.spec;
  const { replaced } = spec.podFailurePolicy;
  // SIGKILL alone is no evidence of a lost pod.
  replaced[metadata.name] = replaced[metadata.name].filter((code) => code !== 137);
  // The tasks have 30 seconds, and the scripts need some more.
  pod.terminationGracePeriodSeconds = 45;
  // A notice fails the probe once.
  pod.containers[0].readinessProbe.failureThreshold = 2;

  const facts = pod.volumes.findIndex(({ name }) => name === "muster-facts");
  for (const path of ["earlier-attempts", "deadline"])
    pod.volumes[facts].downwardAPI.items.push({
      path,
      fieldRef: { fieldPath: `metadata.annotations['muster/${path}']` },
    });
  pod.volumes.splice(facts + 1, 0, { name: "muster-state", emptyDir: { medium: "Memory" } });
  for (const { volumeMounts } of [...pod.initContainers, ...pod.containers]) {
    const home = volumeMounts.findIndex(({ name }) => name === "flux-operator-home");
    if (home >= 0)
      volumeMounts.splice(home, 0, {
        name: "muster-state",
        mountPath: `${volumeMounts[0].mountPath}/muster`,
      });
  }
}

/** A released object, as `summarize` gives it, with the changes made. `isInteractive` is about its MiniCluster. */
export function withIntendedChanges(released, isInteractive) {
  if (!released.metadata.labels?.["muster/minicluster"]) return released;
  const object = structuredClone(released);
  if (object.kind === "Job") changeJob(object);
  if (object.kind === "Service" && object.spec.clusterIP === "None")
    object.spec.ipFamilyPolicy = "PreferDualStack";
  const config = object.data?.["broker.toml"];
  // Flux must not kill a task before its time is up.
  if (config && !isInteractive)
    object.data["broker.toml"] = config.replace("[sched-", '[exec]\nkill-timeout = "32s"\n\n[sched-');
  return object;
}

/** Under MPICH there is now a Secret with a key, which the main container gets beside its scripts. This takes both out. */
export function withoutKey(objects) {
  const secret = objects.find(({ stringData }) => stringData?.["remote.key"]);
  const rest = structuredClone(objects.filter((object) => object !== secret));
  for (const { spec } of rest.filter(({ kind }) => secret && kind === "Job")) {
    const { volumes, containers } = spec.template.spec;
    const at = volumes.findIndex(({ name }) => name === "muster-entrypoint");
    const { defaultMode, sources } = volumes[at].projected;
    volumes[at] = { name: "muster-scripts", configMap: { ...sources[0].configMap, defaultMode } };
    containers[0].volumeMounts.find(({ name }) => name === "muster-entrypoint").name = "muster-scripts";
  }
  return rest;
}
