import { isDeepStrictEqual } from "node:util";
import type { Container } from "../../../kube/objects.ts";
import { quantityValue } from "../../../schema/fields.ts";
import { below, joinByKey, joinFields, present, refuseDifference, type Sides, union } from "./fields.ts";
import type { Job, Templates } from "./job.ts";

/** Makes one main container of the two templates', but for its program, its working directory and its variables. */

type Resources = NonNullable<Container["resources"]>;

/** Where two pods have different amounts of these, both can have the greater. A device changes what a program does. */
const divisible = /^(cpu|memory|ephemeral-storage|hugepages-.*)$/;

/** An image with no tag has the tag `latest`. */
function withTag(image = ""): string {
  return /[:@][^/]*$/.test(image) ? image : `${image}:latest`;
}

/** Kubernetes pulls `latest` each time, and a MiniCluster would not. */
function pullsAlways({ image, imagePullPolicy }: Container): boolean {
  return imagePullPolicy ? imagePullPolicy === "Always" : withTag(image).endsWith(":latest");
}

function greater(a: string | undefined, b: string | undefined): string | undefined {
  return quantityValue(a ?? -1) >= quantityValue(b ?? -1) ? a : b;
}

function requestOf({ requests, limits }: Resources, name: string): string | undefined {
  return requests?.[name] ?? limits?.[name];
}

function namesIn(base: Resources, head: Resources): string[] {
  return Object.keys({ ...base.limits, ...base.requests, ...head.limits, ...head.requests });
}

/** The resources that serve a pod of either template. A request that is unset is the limit, and a limit that is unset is none. */
function resourcesForBoth(base: Resources, head: Resources): Resources {
  const [requests, limits]: Record<string, string | undefined>[] = [{}, {}];
  for (const name of namesIn(base, head)) {
    const [ours, theirs] = [requestOf(base, name), requestOf(head, name)];
    const given = [base.limits?.[name], head.limits?.[name]] as const;
    requests![name] = greater(ours, theirs);
    limits![name] =
      given.includes(undefined) && !name.startsWith("hugepages-") ? undefined : greater(...given);
  }
  const claims = union(base.claims, head.claims);
  return present({ requests: present(requests!), limits: present(limits!), claims }) as Resources;
}

function joinResources(sides: Sides, { base, head, headHasPod }: Templates): Resources | undefined {
  const [ours = {}, theirs = {}] = [base.main.resources, head?.main.resources];
  if (!head || isDeepStrictEqual(ours, theirs)) return ours;
  if (headHasPod) {
    const device = namesIn(ours, theirs).find(
      (name) =>
        !divisible.test(name) &&
        quantityValue(requestOf(ours, name) ?? 0) !== quantityValue(requestOf(theirs, name) ?? 0),
    );
    if (device)
      sides.job.refuse(
        sides.headPath,
        `has another number of ${device} than the ${base.role}'s, but all pods have one template; make the two the same`,
      );
    else
      sides.job.warn(
        sides.headPath,
        `differs from the ${base.role}'s, so every pod gets the greater of each`,
      );
    return resourcesForBoth(ours, theirs);
  }
  const needed = theirs.requests?.memory ?? theirs.limits?.memory ?? 0;
  if (quantityValue(needed) > quantityValue(ours.limits?.memory ?? needed))
    sides.job.warn(
      sides.headPath,
      "has more memory than a worker, but the launcher shares the first worker's",
    );
  return ours;
}

function joinSecurity(sides: Sides, { base, head }: Templates): Container["securityContext"] {
  const { capabilities: ours, ...ofBase } = base.main.securityContext ?? {};
  const { capabilities: theirs, ...ofHead } = head?.main.securityContext ?? {};
  const capabilities = present({ add: union(ours?.add, theirs?.add), drop: ours?.drop });
  return present({ ...joinFields(sides, ofBase, ofHead), capabilities });
}

/** Muster's /dev/shm is as large as the pod's memory, so the head's own adds nothing to the workers'. */
function joinMounts(sides: Sides, { base, head }: Templates): Container["volumeMounts"] {
  const { volumeMounts: ours = [] } = base.main;
  const shared = ours.find(({ mountPath }) => mountPath === "/dev/shm");
  const theirs = head?.main.volumeMounts?.map((mount) =>
    mount.mountPath === shared?.mountPath ? shared : mount,
  );
  return joinByKey(sides, "mountPath", ours, theirs);
}

/** The probes and hooks. `isForSsh` says that the probes of the workers can only have been for sshd. */
function joinWatchers(
  sides: Sides,
  { base, head, headHasPod }: Templates,
  isForSsh: boolean,
): Partial<Container> {
  for (const { main, mainPath } of head ? [head, base] : [base]) {
    const dropped = isForSsh
      ? (["readinessProbe", "livenessProbe", "startupProbe"] as const)
      : (["readinessProbe"] as const);
    for (const probe of dropped.filter((each) => main[each] && !(isForSsh && main[each].tcpSocket)))
      sides.job.warn([...mainPath, probe], "is left out, since Muster watches the pods itself");
    if (main.tty) sides.job.warn([...mainPath, "tty"], "is left out, so the work has no terminal");
  }
  const kept = isForSsh
    ? (["lifecycle"] as const)
    : (["lifecycle", "livenessProbe", "startupProbe"] as const);
  for (const field of kept)
    if (head && (headHasPod || head.main[field]) && !isDeepStrictEqual(base.main[field], head.main[field]))
      refuseDifference(sides, field);
  return Object.fromEntries(kept.map((field) => [field, base.main[field]]));
}

export function joinMainContainers(job: Job, templates: Templates, isForSsh: boolean): Container {
  const { base, head = base } = templates;
  const sides = { job, headPath: head.mainPath, baseRole: base.role };
  const [ours, theirs] = [base.main, head.main];
  if (!ours.image) job.refuse([...base.mainPath, "image"], "is required");
  else if (withTag(ours.image) !== withTag(theirs.image)) refuseDifference(sides, "image");
  const ports = [...(ours.ports ?? []), ...(theirs.ports ?? [])];
  return {
    name: ours.name,
    image: ours.image,
    imagePullPolicy: [ours, theirs].some(pullsAlways) ? "Always" : ours.imagePullPolicy,
    resources: joinResources(below(sides, "resources"), templates),
    securityContext: joinSecurity(below(sides, "securityContext"), templates),
    ports: ports.filter((each) => each === ports.find((other) => other.containerPort === each.containerPort)),
    volumeMounts: joinMounts(below(sides, "volumeMounts"), templates),
    volumeDevices: joinByKey(
      below(sides, "volumeDevices"),
      "devicePath",
      ours.volumeDevices,
      theirs.volumeDevices,
    ),
    ...joinWatchers(sides, templates, isForSsh),
  };
}
