import { isDeepStrictEqual } from "node:util";
import type { Container } from "../../../kube/objects.ts";
import type { Job, Path, Replica, Templates } from "./job.ts";

/** The init containers and the sidecars of both templates. */

type List = "initContainers" | "containers";

interface Other {
  container: Container;
  path: Path;
}

/** Kubernetes gives the pod's index to init containers too. */
function onlyWhere(test: "=" | "!=", container: Container): Container {
  const script = `[ "$JOB_COMPLETION_INDEX" ${test} 0 ] || exit 0; exec "$@"`;
  return { ...container, command: ["/bin/sh", "-c", script, "sh", ...container.command!] };
}

/** Keeps a container out of the pods that did not have it. Only an init container can be, by ending at once. */
function confine(job: Job, container: Container, path: Path, test: "=" | "!="): Container {
  const isSidecar = path.at(-2) === "containers" || container.restartPolicy === "Always";
  if (isSidecar)
    job.refuse(
      path,
      "is a sidecar of only some pods, but all have one template; give it to all, or remove it",
    );
  else if (!container.command?.length)
    job.refuse(path, "needs a command, with which Muster can run it in only the pods that have it");
  else return onlyWhere(test, container);
  return container;
}

/** Only the main container knows the pods by Kubeflow's names, and only once all of them are up. */
function checkHostNames(job: Job, { command = [], args = [] }: Container, path: Path): void {
  const text = [...command, ...args].join(" ");
  const used = [
    "/etc/mpi/",
    ...["worker-", "master-0", "launcher"].map((each) => `${job.name}-${each}`),
  ].find((each) => text.includes(each));
  if (used)
    job.refuse(
      path,
      `mentions ${used}, which only the main container can use; if it waits for the other pods, remove it, since the work starts when all are up`,
    );
  else if (/\bhostname\b/i.test(text))
    job.refuse(
      path,
      `reads the host name, which is ${job.name}-0 and so on in all but the main container; use $JOB_COMPLETION_INDEX, which is 0 in the first pod`,
    );
}

/** The Launcher and the first worker each had their own of an `emptyDir`, and now have one. */
function checkSharedFolders(job: Job, { pod }: Replica, ofHead: Other[], ofBase: Other[]): void {
  const writtenBy = ({ container: { volumeMounts = [] } }: Other): string[] =>
    volumeMounts.flatMap(({ name, readOnly }) =>
      !readOnly && pod.volumes?.some((volume) => volume.name === name && volume.emptyDir) ? name : [],
    );
  for (const other of ofHead) {
    const shared = writtenBy(other).find((name) => ofBase.flatMap(writtenBy).includes(name));
    if (shared)
      job.refuse(
        other.path,
        `may write to the volume ${shared}, as a container of the Worker may, but the launcher shares the first worker's; give the two other names and paths, or make the containers the same`,
      );
  }
}

function othersIn({ pod, podPath, main }: Replica, list: List): Other[] {
  return (pod[list] ?? []).flatMap((container, index) =>
    container === main ? [] : [{ container, path: [...podPath, list, index] }],
  );
}

/** The containers of one list, other than the main one. The head's come first, and run only in the lead. */
export function joinContainers(job: Job, { base, head, headHasPod }: Templates, list: List): Container[] {
  const [ofBase, ofHead] = [othersIn(base, list), head ? othersIn(head, list) : []];
  const isIn = (others: Other[], container: Container): boolean =>
    others.some((other) => isDeepStrictEqual(other.container, container));
  const onlyOfHead = ofHead.filter(({ container }) => !isIn(ofBase, container));
  for (const { container, path } of [...onlyOfHead, ...ofBase]) checkHostNames(job, container, path);
  const onlyOfBase = ofBase.filter(({ container }) => !isIn(ofHead, container));
  if (!headHasPod) checkSharedFolders(job, base, onlyOfHead, onlyOfBase);
  const nameInHead = ({ name }: Container): string =>
    ofBase.some(({ container }) => container.name === name) ? `${name}-${head!.role.toLowerCase()}` : name;
  const inLead = onlyOfHead.map(({ container, path }) => ({
    ...confine(job, container, path, "="),
    name: nameInHead(container),
  }));
  const inOthers = ofBase.map(({ container, path }) =>
    head && headHasPod && !isIn(ofHead, container) ? confine(job, container, path, "!=") : container,
  );
  // One of the head's own may rely on one that all pods have, if it follows that.
  const isHeadFirst = ofHead[0] === onlyOfHead[0];
  return isHeadFirst ? [...inLead, ...inOthers] : [...inOthers, ...inLead];
}
