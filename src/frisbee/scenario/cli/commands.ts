import { type Commands, lazy, type Sweeper } from "../../../commands.ts";
import { maximumPoints } from "../api/spec.ts";
import { type StoredScenario, scenarios, scriptFileAnnotation } from "../api/status.ts";

const sweeper: Sweeper = {
  maximumPoints,
  manifestOf({ kind, metadata, spec }, { matrix, concurrency, scriptFile, whole }) {
    const action = {
      name: "run",
      action: kind,
      matrix,
      concurrency,
      failFast: false,
      [kind.toLowerCase()]: spec,
    };
    const annotations = scriptFile && {
      annotations: { ...metadata.annotations, [scriptFileAnnotation]: scriptFile },
    };
    return {
      apiVersion: scenarios.apiVersion,
      kind: scenarios.kind,
      metadata: { ...metadata, ...annotations },
      spec: { ...whole, actions: [action] },
    };
  },
};

const loadFiles = (): Promise<typeof import("./files.ts")> => import("./files.ts");

export const scenarioCommands: Commands<StoredScenario> = {
  sweeper,
  async addressOfIndex(scenario, index) {
    const { childName } = await import("../api/children.ts");
    const [action] = scenario.spec?.actions ?? [];
    const position = action?.matrix?.[0]?.values.findIndex((value) => Number(value) === Number(index)) ?? -1;
    return position < 0 ? undefined : `minicluster/${childName(scenario, action!, position)}`;
  },
  takeFiles: lazy(loadFiles, ({ takeFiles }) => takeFiles),
  fetch: lazy(loadFiles, ({ fetch }) => fetch),
  predecessorsOf: ({ spec }) =>
    (spec?.actions ?? [])
      .flatMap(({ minicluster }) => minicluster?.after ?? [])
      .map((each) => ({ kind: "MiniCluster", ...each })),
  keepsResults: ({ spec }: StoredScenario) => !!spec?.transfer?.download && !spec.workspace,
  refuseToDiscard: lazy(loadFiles, ({ refuseToDiscard }) => refuseToDiscard),
  resume: lazy(loadFiles, ({ resume }) => resume),
};
