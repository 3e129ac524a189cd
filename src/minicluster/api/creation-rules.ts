import type { Metadata } from "../../kube/objects.ts";
import { dnsLabel } from "../../schema/fields.ts";
import { isOn, isSet, orElse, type Rule } from "../../schema/rules.ts";
import { partialAdmissionRules } from "./kueue.ts";
import type { Spec } from "./spec.ts";

interface Created {
  metadata: Metadata;
  spec: Spec;
}

const maxSize = orElse("self", "spec.maxSize", "0");
const largestSize = `(${maxSize} > self.spec.size ? ${maxSize} : self.spec.size)`;
const digits = `(${largestSize} > 1000 ? 4 : ${largestSize} > 100 ? 3 : ${largestSize} > 10 ? 2 : 1)`;

/**
 * The rules that are checked only when a MiniCluster is created. A later `size` that is out of bounds is clamped
 * instead, so that an autoscaler is never refused.
 */
export const creationRules: Rule<Created>[] = [
  {
    field: "spec.maxSize",
    message: "maxSize must be at least size",
    cel: `${maxSize} == 0 || ${maxSize} >= self.spec.size`,
    holds: ({ spec }) => !spec.maxSize || spec.maxSize >= spec.size,
  },
  {
    field: "spec.minSize",
    message: "minSize must be at most size",
    cel: `${orElse("self", "spec.minSize", "0")} <= self.spec.size`,
    holds: ({ spec }) => (spec.minSize ?? 0) <= spec.size,
  },
  {
    field: "metadata.name",
    message: "the name becomes a host name, so it must be lower-case letters, digits and dashes",
    cel: `self.metadata.name.matches('${dnsLabel.source}')`,
    holds: ({ metadata }) => dnsLabel.test(metadata.name),
  },
  {
    field: "metadata.name",
    message:
      "the name becomes a Service's, so it must start with a letter unless network.headlessName is set",
    cel: `!self.metadata.name.matches('^[0-9]') || ${isSet("self", "spec.network.headlessName")}`,
    holds: ({ metadata, spec }) => !/^\d/.test(metadata.name) || !!spec.network?.headlessName,
  },
  {
    field: "metadata.name",
    message: "the name is too long: the host name <name>-<highest rank> must fit 63 characters",
    cel: `size(self.metadata.name) + 1 + ${digits} <= 63`,
    holds: ({ metadata, spec }) =>
      `${metadata.name}-${Math.max(spec.size, spec.maxSize ?? 0) - 1}`.length <= 63,
  },
  {
    field: "metadata.name",
    message: "the name is too long: the host name <name>-services must fit 63 characters",
    cel: "!has(self.spec.services) || size(self.spec.services) == 0 || size(self.metadata.name) <= 54",
    holds: ({ metadata, spec }) => !spec.services?.length || metadata.name.length <= 54,
  },
  {
    field: "spec.containers",
    message: "the Flux container takes the MiniCluster's name, so no sidecar may have it",
    cel: `size(self.spec.containers) == 1 || self.spec.containers.all(c, ${isOn("c", "runFlux")} || !has(c.name) || c.name != self.metadata.name)`,
    holds: ({ metadata, spec: { containers } }) =>
      containers.length === 1 || containers.every((c) => c.runFlux || c.name !== metadata.name),
  },
  ...partialAdmissionRules,
];
