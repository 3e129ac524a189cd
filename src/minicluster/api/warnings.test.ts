import { expect, it } from "vitest";
import { planOf } from "../../../test/support/plans.ts";
import { fieldName } from "../../schema/rules.ts";
import { warningsFor } from "./warnings.ts";

const fieldsOf = (spec) => warningsFor(planOf(spec).spec, "c").map(({ path }) => fieldName(path));
const withMain = (main, ...sidecars) => ({
  containers: [{ runFlux: true, command: "true", ...main }, ...sidecars],
});
const mountedByTemplate = (source) => ({
  podTemplate: {
    spec: {
      volumes: [{ name: "v", ...source }],
      containers: [{ name: "c", volumeMounts: [{ name: "v", mountPath: "/v" }] }],
    },
  },
});
const withGrace = (graceSeconds, terminationGracePeriodSeconds) => ({
  termination: { graceSeconds },
  podTemplate: { spec: { terminationGracePeriodSeconds } },
});

it.each([
  [withMain({ command: "make && make test" }), "spec.containers[0].command"],
  [withMain({ command: "echo a > b" }), "spec.containers[0].command"],
  [{ interactive: true }, "spec.containers[0].command"],
  [{ pod: { restartPolicy: "OnFailure" } }, "spec.pod.restartPolicy"],
  [{ flux: { arch: "arm" } }, "spec.flux.arch"],
  [{ flux: { environment: { "a-b": "" } } }, "spec.flux.environment"],
  [{ flux: { minimalService: true, topology: "kary:2" } }, "spec.flux.topology"],
  [{ volumes: { old: { storageClass: "hostpath", path: "/a" } } }, "spec.volumes.old"],
  [withMain({ volumes: { v: { path: "/v" } } }), "spec.containers[0].volumes.v.path"],
  [
    withMain({ volumes: { v: { path: "/v", hostPath: "/h", claimName: "c" } } }),
    "spec.containers[0].volumes.v.claimName",
  ],
  [withMain({}, { name: "s", commands: { pre: "x" } }), "spec.containers[1].commands.pre"],
  [withMain({}, { name: "s", command: "x", noWrapEntrypoint: true }), "spec.containers[1].command"],
  [{ services: [{ name: "s", commands: { post: "x" } }] }, "spec.services[0].commands.post"],
  [withMain({ command: "ping c-0.flux-service.default" }), "spec.network.headlessName"],
  [{ logging: { directory: "/logs" } }, "spec.logging.directory"],
  [
    { ...withMain({ volumes: { v: { path: "/v", emptyDir: true } } }), logging: { directory: "/v" } },
    "spec.logging.directory",
  ],
  [{ ...mountedByTemplate({ emptyDir: {} }), logging: { directory: "/v/logs" } }, "spec.logging.directory"],
  [withGrace(60, 59), "spec.podTemplate.spec.terminationGracePeriodSeconds"],
  [{ ...withMain({ command: undefined }), stallTimeoutSeconds: 5 }, "spec.stallTimeoutSeconds"],
])("a field that has no effect gets a warning: %j", (spec, field) => expect(fieldsOf(spec)).toEqual([field]));

it.each([
  [withMain({ command: `bash -c "a && b" 'c | d' $(e | f)` })],
  [withMain({ command: "a > b\nc | d", batch: true })],
  [withMain({}, { name: "s", command: "a && b" })],
  [{ ...withMain({ command: "ping c-0.flux-service.default" }), network: { headlessName: "flux-service" } }],
  [{ ...withMain({ volumes: { v: { path: "/v", claimName: "c" } } }), logging: { directory: "/v/logs" } }],
  [{ ...mountedByTemplate({ nfs: { server: "files", path: "/" } }), logging: { directory: "/v/logs" } }],
  [withGrace(60, 60)],
])("a field that works gets no warning: %j", (spec) => expect(fieldsOf(spec)).toEqual([]));
