import * as z from "zod";
import { repeat } from "../../repeat/api.ts";
import { emptyOr, flag, int32, matching, nameOf, quantityValue } from "../../schema/fields.ts";
import { exactlyOne, immutable, isOn, isSet, type Rule, withRules } from "../../schema/rules.ts";
import { volumes } from "../../schema/volume.ts";

const amount = "([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?";

function resourceField(description: string): z.ZodOptional<z.ZodString> {
  const pattern = new RegExp(`^${amount}(:${amount})?$`);
  return emptyOr(pattern, "a quantity, or LIMIT:REQUEST, such as 1Gi:512Mi", 64).describe(description);
}

/** Splits `LIMIT:REQUEST`. A single value is both the limit and the request. */
export function limitAndRequest(text: string): [limit: string, request: string] {
  const [limit = "", request = limit] = text.split(":");
  return [limit, request];
}

const resourceNames = ["cpu", "memory"] as const;

const container = withRules(
  z.strictObject({
    cpu: resourceField("`LIMIT`, or `LIMIT:REQUEST`."),
    memory: resourceField("The same for memory."),
  }),
  resourceNames.map((field) => {
    const part = (index: number): string => `self.${field}.split(':')[${index}]`;
    const isPair = `${isSet("self", field)} && self.${field}.contains(':') && isQuantity(${part(0)}) && isQuantity(${part(1)})`;
    return {
      field,
      message: `the ${field} request is above its limit; the limit comes first`,
      cel: `!(${isPair}) || quantity(${part(1)}).compareTo(quantity(${part(0)})) <= 0`,
      holds: (value) => {
        const [limit, request] = limitAndRequest(value[field] || "0");
        return quantityValue(request) <= quantityValue(limit);
      },
    };
  }),
);

const keySelector = z.strictObject({ name: z.string(), key: z.string(), optional: z.boolean().optional() });

const variable = z.strictObject({
  name: z.string().max(253),
  value: z.string().optional(),
  valueFrom: z
    .strictObject({ secretKeyRef: keySelector.optional(), configMapKeyRef: keySelector.optional() })
    .optional(),
});

const fields = z.strictObject({
  cluster: nameOf("an Infinispan or a Helm release")
    .optional()
    .describe("An `Infinispan` resource in this namespace, or else a release of Infinispan's Helm chart."),
  server: z
    .strictObject({
      url: matching(
        /^https?:\/\/[-\w.:[\]]+\/?$/,
        "http://HOST:PORT or https://HOST:PORT, with no user",
        300,
      ).describe("Its REST endpoint."),
      secretName: nameOf("a Secret")
        .optional()
        .describe("A Secret with `username` and `password`, and `ca.crt` for a private authority."),
      image: z.string().min(1).max(512).describe("An Infinispan server image, whose CLI is run."),
    })
    .optional()
    .describe("Any other Infinispan."),
  config: z.string().max(1_000_000).optional().describe("The script: a CLI command on each line."),
  configMap: nameOf("a ConfigMap")
    .optional()
    .describe("A ConfigMap whose key `batch` is the script. Its other keys are files in `/etc/batch`."),
  configMapChecksum: z
    .string()
    .max(256)
    .optional()
    .describe(
      "With `rerunOnChange`: any text that changes with the ConfigMap. Helm and `kubectl wait` then wait for the new run.",
    ),
  container: container.optional().describe("The resources of the CLI's container."),
  env: z
    .array(variable.meta({ title: "EnvVar" }))
    .max(256)
    .optional()
    .describe(
      "Variables for the CLI's container, from values, Secrets or ConfigMaps. The script reads one as `${env.NAME}`.",
    ),
  volumes: volumes.describe("Volumes by name, as a MiniCluster's. One with no source is an empty directory."),
  workingDir: matching(/^\//, "an absolute path", 1024)
    .optional()
    .describe("Where the CLI runs, and so where `backup get` saves."),
  fsGroup: int32(0)
    .optional()
    .describe("The group that Kubernetes gives the volumes to, so that the CLI can write there."),
  ignoreErrors: z
    .array(z.string().min(1).max(1024))
    .max(32)
    .optional()
    .describe("RE2 patterns. A line whose error matches one does not fail the Batch."),
  onError: z
    .enum(["stop", "continue"])
    .optional()
    .describe("What follows a line that fails; `stop` if unset. Either way the Batch fails."),
  deadlineSeconds: int32(1)
    .optional()
    .describe("Fails the Batch this long after its creation, waiting included."),
  ttlSecondsAfterFinished: int32(0).optional().describe("Deletes the Batch this long after it ends."),
  rerunOnChange: flag(
    "The spec may be edited. Each change to it or to its ConfigMap starts a run, as a Batch of its own.",
  ),
  repeat: repeat.optional().describe("Runs the script again and again, each time as a Batch of its own."),
  suspend: flag("With `repeat`: starts no more runs until it is cleared."),
});

export type BatchSpec = z.output<typeof fields>;

/** Whether a Batch runs nothing itself, but creates a run each time that it is due. */
export function isParent(spec: Partial<BatchSpec> | undefined): boolean {
  return !!(spec?.repeat ?? spec?.rerunOnChange);
}

export function isParentCel(root: string): string {
  return `(has(${root}.repeat) || ${isOn(root, "rerunOnChange")})`;
}

const rules: Rule<BatchSpec>[] = [
  exactlyOne(["cluster", "server"]),
  exactlyOne(["config", "configMap"]),
  {
    field: "ttlSecondsAfterFinished",
    message: "a Batch with repeat or rerunOnChange never ends, so it has no time to live",
    cel: `!has(self.ttlSecondsAfterFinished) || !${isParentCel("self")}`,
    holds: (spec) => spec.ttlSecondsAfterFinished === undefined || !isParent(spec),
  },
  {
    field: "suspend",
    message: "only a Batch with repeat can be suspended",
    cel: `!${isOn("self", "suspend")} || has(self.repeat)`,
    holds: ({ suspend, repeat }) => !suspend || !!repeat,
  },
];

/** The rules that make every field immutable. A parent is exempt, since each of its runs has its own copy of the spec. */
const editRules = Object.keys(fields.shape)
  .map((field) => immutable(field, `${field} cannot be changed; delete the Batch and create it again`))
  .map((edit) => ({
    ...edit,
    rule: `${isParentCel("self")} && ${isParentCel("oldSelf")} || (${edit.rule})`,
  }));

export const batchSpec = withRules(fields, rules, editRules);
