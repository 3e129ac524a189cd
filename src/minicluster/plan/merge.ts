/** The lists of a pod whose entries merge, and the field that identifies an entry. */
const mergeKeys: Record<string, string> = {
  containers: "name",
  initContainers: "name",
  volumes: "name",
  env: "name",
  imagePullSecrets: "name",
  volumeMounts: "mountPath",
  ports: "containerPort",
};

type Fields = Record<string, unknown>;

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function mergeList(base: Fields[], patch: Fields[], field: string): Fields[] {
  const key = mergeKeys[field] ?? "";
  // A volume has one source and a variable has one value, so the patch's entry replaces the original whole.
  const combine =
    field === "volumes" || field === "env" ? (_: Fields, theirs: Fields): Fields => theirs : merge;
  // Of several entries in the patch with one key, the first is the one that is merged.
  const patchByKey = new Map(patch.toReversed().map((theirs) => [theirs[key], theirs]));
  const baseKeys = new Set(base.map((ours) => ours[key]));
  const merged = base.map((ours) => combine(ours, patchByKey.get(ours[key]) ?? ours));
  return [...merged, ...patch.filter((theirs) => !baseKeys.has(theirs[key]))];
}

/** Merges `patch` over part of a pod, much as a strategic merge patch does. */
export function merge<T extends object>(base: T, patch: object): T {
  const result = { ...base } as Fields;
  for (const [field, theirs] of Object.entries(patch) as [string, unknown][]) {
    const ours = result[field];
    if (isFields(ours) && isFields(theirs)) result[field] = merge(ours, theirs);
    else if (Array.isArray(ours) && Array.isArray(theirs) && field in mergeKeys) {
      result[field] = mergeList(ours as Fields[], theirs as Fields[], field);
    } else result[field] = theirs ?? ours;
  }
  return result as T;
}
