import { expect, it } from "vitest";
import { planOf } from "../../../../test/support/plans.ts";
import { podTemplate } from "./pod-template.ts";

function mainOf(main, spec) {
  const containers = [{ image: "app", command: "true", useEntrypoint: true, ...main }];
  return podTemplate(planOf({ containers, ...spec })).spec.containers[0];
}

it("the ENTRYPOINT gets the start script as its one argument", () => {
  const { command, args } = mainOf();
  expect([command, args]).toEqual([undefined, ["/flux_operator/wait-0.sh"]]);
});

it("the user's preStop hook runs before the agent is stopped", () => {
  expect(mainOf({ lifeCycle: { preStopExec: "exit 1" } }).lifecycle.preStop.exec.command).toEqual([
    ...["/bin/sh", "-c", '"$@"; exec /bin/sh /flux_operator/agent stop', "sh"],
    ...["/bin/sh", "-c", "exit 1"],
  ]);
});

it("startTimeoutSeconds gives a slow ENTRYPOINT more time, and the user's own probe stands", () => {
  const livenessProbe = { exec: { command: ["true"] } };
  const podTemplate = { spec: { containers: [{ name: "c", livenessProbe }] } };
  const main = mainOf({}, { startTimeoutSeconds: 3600, podTemplate });
  expect(main.startupProbe.periodSeconds * main.startupProbe.failureThreshold).toBe(3600);
  expect(main.livenessProbe).toEqual(livenessProbe);
});

it.each([
  [
    "sidecar",
    {
      containers: [
        { runFlux: true, command: "true" },
        { name: "s", useEntrypoint: true },
      ],
    },
  ],
  ["service", { services: [{ name: "s", useEntrypoint: true }] }],
])("a %s with useEntrypoint is refused", (kind, spec) => {
  expect(() => planOf(spec)).toThrow(`a ${kind} cannot have useEntrypoint`);
});
