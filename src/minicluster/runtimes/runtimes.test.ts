import { expect, it } from "vitest";
import { planOf } from "../../../test/support/plans.ts";
import { childrenOf } from "../controller/children/all.ts";
import { agentSettings } from "../controller/children/settings.ts";

const withGpus = [{ image: "app", command: "true", resources: { limits: { "nvidia.com/gpu": "4" } } }];

it.each([
  ["torch", { containers: withGpus }, 12],
  ["torch", { containers: withGpus, tasks: 6 }, 6],
  ["torch", {}, 3],
  ["openmpi", { containers: withGpus }, 0],
  ["plain", { tasks: 1 }, 0],
])("the tasks of three pods under %s, with %j, are %s, where 0 is one per pod", (runtime, spec, tasks) => {
  expect(agentSettings(planOf({ runtime, size: 3, ...spec })).tasks).toBe(tasks);
});

it.each(["mpich", "openmpi", "torch", "plain"])(
  "under %s the key is new each time, and only in a Secret",
  (runtime) => {
    const [first, second] = [0, 1].map(() => childrenOf(planOf({ runtime })).map(({ object }) => object));
    const [key, otherKey] = [first, second].map((all) =>
      all.find((each) => each.stringData).stringData["remote.key"].trim(),
    );
    expect(key).not.toBe(otherKey);
    expect(first.filter((object) => JSON.stringify(object).includes(key))).toHaveLength(1);
  },
);

it("a volume of the user's at /dev/shm takes the place of Muster's", () => {
  const containers = [
    { image: "app", command: "true", volumes: { own: { emptyDir: true, path: "/dev/shm" } } },
  ];
  const job = childrenOf(planOf({ runtime: "torch", containers })).find(
    ({ object }) => object.spec?.template,
  );
  const { volumeMounts } = job.object.spec.template.spec.containers[0];
  expect(volumeMounts.filter(({ mountPath }) => mountPath === "/dev/shm")).toMatchObject([{ name: "own" }]);
});
