import { expect, it } from "vitest";
import { parseReport } from "../../../protocol/report.ts";
import { labels } from "../../api/names.ts";
import { usageOf } from "./usage.ts";

/** A lead that ran one attempt of 10 seconds. */
function lead(number, cpuMs, peakBytes, terminated = {}) {
  const report = parseReport(
    `usage=10000,${cpuMs},${peakBytes},50,0,${cpuMs},0,1,${number}000000,500\nattemptTimes=${number},${number}000000,10000;`,
  );
  const pod = {
    metadata: { labels: { [labels.cluster]: "c" } },
    spec: { containers: [{ name: "c", resources: { limits: { memory: "1Ki" } } }] },
    status: { containerStatuses: [{ name: "c", state: { terminated } }] },
  };
  return { index: 0, pod, report };
}

it("each lead counts once, whether its pod is still there or not", () => {
  const [first, second] = [lead(1, 4000, 900), lead(2, 5000, 300)];
  const both = usageOf(undefined, [first, second]);
  expect(both).toMatchObject({ workSeconds: 20, cpuSeconds: 9, peakMemoryBytes: 900 });
  expect(both.attempts.map(({ number }) => number)).toEqual([1, 2]);
  expect(usageOf(usageOf(undefined, [first]), [second])).toEqual(both);
  expect(usageOf(both, [first, second])).toEqual(both);
  expect(usageOf(both, [])).toEqual(both);
});

it("a container that was killed whole for lack of memory has reached its limit", () => {
  const killed = lead(1, 4000, 300, { reason: "OOMKilled", exitCode: 137 });
  expect(usageOf(undefined, [killed])).toMatchObject({
    cpuSeconds: 4,
    peakMemoryBytes: 974,
    overheadMemoryBytes: 50,
  });
});

it.each(["usage=1,2,3", "usage=1,2,3,4,5,6,7,8,999999999999999,10", "usage=-1,2,3,4,5,6,7,8,9,10"])(
  "figures that status could not hold are ignored: %s",
  (line) => {
    const report = parseReport(`${line}\nattemptTimes=1,1,1;`);
    expect(usageOf(undefined, [{ ...lead(1, 1, 1), report }])).toBeUndefined();
  },
);
