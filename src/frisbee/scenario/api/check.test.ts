import { expect, it } from "vitest";
import { stringify } from "yaml";
import { checkers } from "../../../kinds.ts";
import { examine } from "../../../manifests/load.ts";

const manifest = (kind, name, spec) =>
  stringify(
    { apiVersion: "frisbee.dev/v1alpha1", kind, metadata: { name, namespace: "ours" }, spec },
    { aliasDuplicateObjects: false },
  );
const container = (name, ...args) => ({ name, image: "app", args });
const fault = (kind, spec) => ({
  chaos: {
    raw: stringify({
      apiVersion: "chaos-mesh.org/v1alpha1",
      kind,
      spec: { mode: "all", selector: {}, ...spec },
    }),
  },
});

const templates = {
  app: {
    inputs: { parameters: { size: 1, text: "" } },
    service: { containers: [container("main", "{{.inputs.parameters.text}}{{.inputs.parameters.text}}")] },
  },
  pair: { service: { containers: [container("a"), container("b")] } },
  watched: { service: { containers: [container("main")], decorators: { telemetry: ["pair"] } } },
};

function errorsIn(...documents) {
  const known = Object.entries(templates).map(([name, spec]) => manifest("Template", name, spec));
  const text = [...documents, ...known].join("---\n");
  const lineAt = (place) => text.split("\n")[place.split(":")[1] - 1].trim();
  return examine(checkers, [{ name: "file", text }])
    .diagnostics.filter(({ severity }) => severity === "error")
    .map(({ place, message }) => `${lineAt(place).slice(0, 40)} => ${message}`);
}

const job = (name, fields) => ({
  name,
  action: "MiniCluster",
  minicluster: { containers: [{ image: "app", command: "true" }] },
  ...fields,
});
const stop = (...jobs) => ({ name: "teardown", action: "Delete", delete: { jobs } });
const using = (action, body) => [
  { name: "a", action, [action.toLowerCase()]: { templateRef: "app", ...body } },
  stop("a"),
];
const numbers = (name, count, field) => ({ name, values: [...Array(count).keys()], field });

it.each([
  [
    [job("a", { depends: { success: ["b"] } }), job("b", { use: ["a"] })],
    /^- b => .*makes a cycle: a waits for b waits for a/,
  ],
  [[job("a", { depends: { success: ["b"] } }), job("b")], /b must come before a/],
  [
    [job("mesh"), job("b", { depends: { finished: ["mash"] } })],
    /^- mash => .*no action is named mash; did you mean mesh/,
  ],
  [
    [job("a", { matrix: [{ ...numbers("N", 2), linked: [{ field: "tasks", values: [2] }] }] })],
    /must have 2 values, one for each of N/,
  ],
  [
    [job("a", { matrix: [{ ...numbers("N", 2), linked: [{ field: "size", values: [2, "many"] }] }] })],
    /at N=1, .*size/,
  ],
  [[job("a"), job("a")], /two actions are named a/],
  [[job("a"), stop("a", "a")], /a is deleted twice/],
  [[using("Service")[0]], /nothing waits for or deletes the action a/],
  [[{ ...job("a"), action: "Batch" }], /needs the body that its type calls for/],
  [using("Service", { inputs: [{ sise: 2 }] }), /^- sise: 2 => .*has no parameter sise; it has size, text/],
  [using("Service", { inputs: [{ size: "2" }] }), /must be a whole number/],
  [using("Service", { instances: 2 }), /takes one instance/],
  [using("Service", { inputs: [{ text: "x".repeat(140_000) }] }), /more than 256 KiB/],
  [using("Service", { templateRef: "watched" }), /the agent pair has 2 containers/],
  [using("Cascade"), /^templateRef: app => .*holds a Service, not a fault/],
  [using("Cluster", { templateRef: "frisbee.system.chaos.pod.kill" }), /holds a fault, not a Service/],
  [
    using("Cluster", { resources: { total: { cpu: 1 }, distribution: { name: "default" } } }),
    /needs a Cluster's defaultDistribution/,
  ],
  [using("Cluster", { schedule: { cron: "@often" } }), /^cron: .*cluster.schedule.cron/],
  [
    [...using("Cluster"), { ...using("Service")[0], name: "a-1" }, { ...stop("a-1"), name: "end" }],
    /also creates the Service a-1/,
  ],
  [[job("a", { matrix: [numbers("N", 2, "size")] })], /at N=0, size/],
  [[job("a", { matrix: [numbers("N", 2, "sise")] })], /sise/],
  [[job("a", { matrix: [numbers("A", 40), numbers("B", 40)] })], /1600 points, and the limit is 1000/],
  [["a", "b", "c"].map((name) => job(name, { matrix: [numbers("N", 1000)] })), /3000 children in all/],
  [Array.from({ length: 201 }, (_, index) => job(`a${index}`)), /at most 200/],
  [[job("a".repeat(62))], /the name is too long/],
])("bad actions are refused at their line: %#", (actions, expected) => {
  expect(errorsIn(manifest("Scenario", "s", { actions }))).toEqual([expect.stringMatching(expected)]);
});

it("a value takes the type that its field needs", () => {
  const matrix = [
    { name: "N", values: ["2"], field: "size" },
    { name: "V", values: [3], field: "containers[0].image" },
  ];
  expect(errorsIn(manifest("Scenario", "s", { actions: [job("a", { matrix })] }))).toEqual([]);
});

it.each([
  [{ service: { containers: [container("main", '{{env "HOME"}}')] } }, /the function "env" is unknown/],
  [
    { service: { containers: [container("main", "{{.inputs.parameters.constructor}}")] } },
    /there is no .inputs.parameters.constructor/,
  ],
  [{}, /exactly one of service and chaos/],
  [fault("PhysicalMachineChaos"), /must be one of PodChaos/],
  [fault("PodChaos", { remoteCluster: "other" }), /stays in its own cluster/],
  [fault("PodChaos", { selector: { pods: { theirs: ["db"] } } }), /the namespace "theirs"/],
  [
    fault("NetworkChaos", { target: { mode: "all", selector: { namespaces: ["theirs"] } } }),
    /the namespace "theirs"/,
  ],
])("a bad Template is refused: %#", (spec, expected) => {
  expect(errorsIn(manifest("Template", "t", spec))).toEqual([expect.stringMatching(expected)]);
});

it.each([
  [{ assert: { state: '{{.IsFailed "wz"}} == false' } }, /assert.state: no action is named wz/],
  [{ call: { services: ["ws-1", "wz"], callable: "x" } }, /services\[1\]: no action creates wz/],
  [{ call: { services: [".cluster.wz.all"], callable: "x" } }, /services\[0\]: no action creates wz/],
  [{}, /tolerate: is for the Cluster as a whole/, { tolerate: { failedJobs: 1 } }],
])("a Scenario is warned of what is valid, but likely a mistake: %#", (fields, expected, ofCluster = {}) => {
  const call = { services: [".cluster.ws.all", "ws-2"], callable: "x" };
  const actions = [
    { name: "ws", action: "Cluster", cluster: { templateRef: "app", instances: 2 }, ...ofCluster },
    { name: "check", action: "Call", call, assert: { state: '{{.IsRunning "ws"}}' }, ...fields },
    { name: "teardown", action: "Delete", delete: { jobs: ["ws"] } },
  ];
  const text = [manifest("Scenario", "s", { actions }), manifest("Template", "app", templates.app)].join(
    "---\n",
  );
  expect(examine(checkers, [{ name: "file", text }]).diagnostics).toMatchObject([
    { severity: "warning", message: expect.stringMatching(expected) },
  ]);
});
