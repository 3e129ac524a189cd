import { controllerOf } from "../../controller/ownership.ts";
import type { KubeObject } from "../../kube/objects.ts";
import type { Source } from "../../protocol/workspace/calls.ts";
import type { Transfer } from "../../workspace/api/spec.ts";
import type { Predecessor } from "./after.ts";
import type { StoredMiniCluster } from "./minicluster.ts";
import type { Spec } from "./spec.ts";
import { isFinal } from "./status.ts";
import { worksOnClaim } from "./workspace.ts";

/** What a MiniCluster or a Scenario has done in the folder that it was submitted from, as a successor needs to know it. */

export interface FolderWork {
  /** It is unset if the work's files are anywhere but in the workspace of a folder. */
  folder?: string;
  hasEnded: boolean;
  source: Source;
  after: Predecessor[];
}

/** The fields of a Scenario that matter here. Its own types are in a layer above this one. */
interface Sweep extends KubeObject {
  spec?: { transfer?: Transfer; workspace?: string; actions?: { name: string; minicluster?: Spec }[] };
  status?: {
    phase?: string;
    steps?: { name: string; children?: { phase?: string; startTime?: string }[] }[];
  };
}

/** A stored spec has not been checked, and may lack its defaults. */
function usesGivenWorkspace(spec: Spec | undefined): spec is Spec {
  return !!spec?.containers?.length && !spec.workspace && !worksOnClaim(spec);
}

function ofMiniCluster(cluster: StoredMiniCluster): FolderWork {
  const { metadata, status } = cluster;
  const [{ uid: id = "", name }, spec] = [metadata, cluster.spec as Spec | undefined];
  const successes = Number(status?.phase === "Succeeded");
  const run = (spec?.transfer?.step && controllerOf(cluster)?.uid) ?? id;
  return {
    folder: spec?.transfer?.folder && usesGivenWorkspace(spec) ? spec.transfer.folder : undefined,
    hasEnded: isFinal(status?.phase),
    source: { id, run, name, jobs: status?.attempts ? 1 : successes, successes },
    after: spec?.after ?? [],
  };
}

function ofScenario({ metadata: { uid: id = "", name }, spec, status }: Sweep): FolderWork {
  const folder = spec?.workspace ? undefined : spec?.transfer?.folder;
  const actions = (folder ? (spec?.actions ?? []) : []).filter(({ minicluster }) =>
    usesGivenWorkspace(minicluster),
  );
  const children = (status?.steps ?? []).flatMap((step) =>
    actions.some((action) => action.name === step.name) ? (step.children ?? []) : [],
  );
  const successes = children.filter(({ phase }) => phase === "Success").length;
  const jobs = children.filter(({ phase, startTime }) => startTime ?? phase === "Success").length;
  return {
    folder,
    hasEnded: status?.phase === "Success" || status?.phase === "Failed",
    source: { id, run: id, name, jobs, successes },
    after: actions.flatMap(({ minicluster }) => minicluster!.after ?? []),
  };
}

export function folderWorkOf(kind: NonNullable<Predecessor["kind"]>, work: KubeObject): FolderWork {
  return kind === "Scenario" ? ofScenario(work) : ofMiniCluster(work);
}
