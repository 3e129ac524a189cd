import { awaitAll } from "../../controller/await-all.ts";
import { controllerOf, isOwnedBy } from "../../controller/ownership.ts";
import type { Client } from "../../kube/client.ts";
import type { KubeObject } from "../../kube/objects.ts";
import { byName } from "../../kube/objects.ts";
import { storedSizeOf } from "../../kube/stored-size.ts";
import { objectName } from "../../schema/fields.ts";
import { describeProblems } from "../../schema/parse-spec.ts";
import { FieldError, TerminalError, WaitError } from "../errors.ts";
import { refuseProblems } from "../jobs/outcome.ts";
import { labels } from "../names.ts";
import { scenarios } from "../scenario/api/status.ts";
import { frisbeeServices } from "../service/api/service.ts";
import type { TemplateProblem, Templates } from "../template/api/render.ts";
import type { TemplateSpec } from "../template/api/template.ts";
import { templates } from "../template/api/template.ts";
import type { Inputs } from "../templated.ts";

/** How controllers get Templates and the values of macros from the cluster. */

/** How long after an object's creation a Template that it names may still be on its way, as from the same file. */
const arrivalMs = 10_000;
const maximumKeptBytes = 256 * 1024;

function agentsOf(spec: unknown): string[] {
  return (spec as TemplateSpec | undefined)?.service?.decorators?.telemetry ?? [];
}

/** Reads the Templates of these names that exist, and the agents that those name. */
export async function readTemplates(
  client: Client,
  namespace: string | undefined,
  names: string[],
): Promise<Templates> {
  const read = async (wanted: string[]): Promise<Templates> => {
    const valid = [...new Set(wanted)].filter((name) => objectName.test(name));
    const found = await awaitAll(valid.map((name) => client.get(templates, { namespace, name })));
    return Object.fromEntries(found.flatMap((each) => (each ? [[each.metadata.name, each.spec ?? {}]] : [])));
  };
  const named = await read(names);
  return { ...(await read(Object.values(named).flatMap(agentsOf))), ...named };
}

/** The Templates for a Cluster or a Cascade. One that is a step of a Scenario gets those that the Scenario checked. */
export async function templatesFor(client: Client, group: KubeObject, name: string): Promise<Templates> {
  const { namespace } = group.metadata;
  const owner = controllerOf(group);
  const scenario =
    owner?.kind === scenarios.kind && (await client.get(scenarios, { namespace, name: owner.name }));
  const kept = scenario && isOwnedBy(group, scenario) && scenario.status?.templates;
  if (!kept) return readTemplates(client, namespace, [name]);
  const used = [name, ...agentsOf(kept[name])];
  return Object.fromEntries(Object.entries(kept).filter(([each]) => used.includes(each)));
}

export function mayStillArrive({ metadata }: KubeObject, problems: TemplateProblem[]): boolean {
  return (
    problems.every(({ isMissing }) => isMissing) &&
    Date.now() < Date.parse(metadata.creationTimestamp ?? "") + arrivalMs
  );
}

/** Throws unless an object may start with these Templates, which its status is to keep. */
export function requireUsable(object: KubeObject, kept: Templates, problems: TemplateProblem[]): void {
  if (problems.length > 0 && mayStillArrive(object, problems))
    throw new WaitError(describeProblems(problems), { delayMs: 1000 });
  refuseProblems(problems);
  if (storedSizeOf(kept) > maximumKeptBytes)
    throw new FieldError("spec", "its Templates are over 256 KiB together");
}

function macroIn(value: unknown): { cluster: string; mode: string } | undefined {
  const [, cluster, mode = ""] =
    (typeof value === "string" && /^\.cluster\.([-a-z0-9]{1,63})\.(one|all)$/.exec(value)) || [];
  return cluster ? { cluster, mode } : undefined;
}

/** Puts the names of a Cluster's running Services in place of each `.cluster.NAME.all` and `.cluster.NAME.one`. */
export async function expandMacros(
  client: Client,
  { metadata }: KubeObject,
  inputs: Inputs[] = [],
): Promise<Inputs[]> {
  const members = new Map<string, string[]>();
  for (const cluster of new Set(
    inputs.flatMap(Object.values).flatMap((value) => macroIn(value)?.cluster ?? []),
  )) {
    const labelSelector = `${labels.createdBy}=${cluster}`;
    const all = await client.list(frisbeeServices, { namespace: metadata.namespace, labelSelector });
    const running = all.filter(
      (service) => service.status?.phase === "Running" && !service.metadata.deletionTimestamp,
    );
    if (running.length === 0)
      throw new TerminalError(`a macro names the Cluster ${cluster}, which has no running Service`);
    members.set(
      cluster,
      running.sort(byName).map((service) => service.metadata.name),
    );
  }
  return inputs.map((entry) => {
    // Within one entry, every `.one` of a Cluster is the same Service.
    const draw = Math.random();
    const expand = (value: unknown): unknown => {
      const macro = macroIn(value);
      const names = macro && members.get(macro.cluster);
      if (!names) return value;
      return macro.mode === "all" ? names.join(" ") : names[Math.floor(draw * names.length)];
    };
    return Object.fromEntries(Object.entries(entry).map(([name, value]) => [name, expand(value)]));
  });
}
