import type { Problem } from "../../schema/rules.ts";

/** Turns the spec of a `v1alpha1` MiniCluster into one of `v1alpha2`. */

export const oldApiVersion = "flux-framework.org/v1alpha1";

type Fields = Record<string, unknown>;
type Note = (path: Problem["path"], message: string) => void;

const noRestApi = "there is no REST API; use `muster submit --into` or `muster shell`";

/** What to do in place of each field that has no equivalent, by its name. */
export const oldFields: Record<string, string> = {
  users: "a cluster has one user",
  fluxRestful: noRestApi,
  fluxUser: "Flux runs as the container's user; set securityContext.runAsUser",
  installRoot: "flux is found on the image's PATH",
  curveCertSecret: "Muster makes a certificate, or takes flux.curveCert",
};

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The map in a field, which is made if it is missing. */
function mapIn(parent: Fields, field: string): Fields {
  return isFields(parent[field]) ? parent[field] : (parent[field] = {});
}

function take(parent: Fields, field: string): unknown {
  const value = parent[field];
  delete parent[field];
  return value ?? undefined;
}

/** The source of a volume that the old operator made a claim for. */
function sourceFor(key: string, volume: Fields, note: Note): Fields {
  const storageClass = volume.storageClass ?? volume.class ?? "hostpath";
  if (storageClass === "hostpath") return { hostPath: volume.path };
  note(
    ["spec", "volumes", key],
    `Muster makes no volume or claim; create the claim ${key}-claim, which is now mounted`,
  );
  return { claimName: `${key}-claim` };
}

function convertVolumes(container: Fields, sources: Map<string, Fields>): void {
  const existing = take(container, "existingVolumes");
  if (existing) Object.assign(mapIn(container, "volumes"), existing);
  for (const [key, volume] of Object.entries(isFields(container.volumes) ? container.volumes : {})) {
    if (!isFields(volume)) continue;
    if ("readonly" in volume) volume.readOnly = take(volume, "readonly");
    if (!(isFields(existing) && key in existing)) Object.assign(volume, sources.get(key));
  }
}

function convertContainer(container: Fields, spec: Fields): void {
  const moves = [
    ["fluxOptionFlags", spec, "flux", "optionFlags"],
    ["fluxLogLevel", spec, "flux", "logLevel"],
    ["postStartExec", container, "lifeCycle", "postStartExec"],
  ] as const;
  for (const [old, parent, map, field] of moves) {
    const value = take(container, old);
    if (value !== undefined) mapIn(parent, map)[field] ??= value;
  }
  const before = take(container, "preCommand");
  if (typeof before !== "string") return;
  const commands = mapIn(container, "commands");
  commands.pre = [before.trimEnd(), commands.pre].filter(Boolean).join("\n");
}

/** Changes the spec in place. Fields that have no equivalent are left in it, for the schema to find. */
export function convertSpec(spec: Fields, note: Note): void {
  const volumes = Object.entries((take(spec, "volumes") ?? {}) as Fields);
  const sources = new Map(
    volumes.map(([key, volume]) => [key, sourceFor(key, isFields(volume) ? volume : {}, note)]),
  );
  for (const list of ["containers", "services"]) {
    for (const [position, container] of (Array.isArray(spec[list])
      ? (spec[list] as unknown[])
      : []
    ).entries()) {
      if (!isFields(container)) continue;
      convertContainer(container, spec);
      convertVolumes(container, sources);
      if (/\$\{?asFlux\b/.test(JSON.stringify(container)))
        note(
          ["spec", list, position],
          "uses $asFlux, which is no longer set; hooks run as Flux's own user, so remove it",
        );
    }
  }
  if (spec.podLabels) mapIn(spec, "pod").labels = take(spec, "podLabels");
  // These three keep what the old version did by default.
  mapIn(spec, "flux").container = { disable: true };
  if (isFields(spec.logging)) spec.logging.strict ??= true;
  if (JSON.stringify(spec).includes("flux-service")) mapIn(spec, "network").headlessName ??= "flux-service";
}
