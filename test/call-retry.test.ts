import { expect } from "vitest";
import { pods } from "../src/kube/resources.ts";
import { clusterTest } from "./support/fixtures.ts";
import { onDb, onWeb, selector } from "./support/frisbee-site.ts";
import { until } from "./support/until.ts";

/** Notes each try with its pod, and hangs in all that come before try number `last`. */
const hangsUntil = (last, file) =>
  `hostname >>/shared/${file}; [ $(wc -l </shared/${file}) -ge ${last} ] || sleep 999; echo done`;

const repeatable = (retries, fields) => ({ retries, retryUnknown: true, ...fields });

clusterTest(
  "with retryUnknown, a job goes on in a new pod and under a new operator, and counts every try",
  async ({ frisbee }) => {
    await frisbee.targets();
    const calls = {
      plain: onWeb(hangsUntil(3, "plain"), repeatable(5)),
      durable: onWeb(hangsUntil(2, "durable"), repeatable(5, { durable: true })),
      spent: onWeb(hangsUntil(9, "spent"), repeatable(1)),
      once: onWeb(hangsUntil(2, "once"), { retries: 5 }),
      hasty: onWeb(hangsUntil(2, "hasty"), repeatable(5, { startTimeout: "1s" })),
    };
    await frisbee.finish(onWeb("true"), "warm");
    for (const [name, spec] of Object.entries(calls)) await frisbee.call(spec, name);
    await until(() => Object.keys(calls).every((name) => frisbee.read(name)));

    await frisbee.delete(pods, "web-1");
    const waiting = await frisbee.says(/plain-1 is to be tried again .*waiting for a new pod/, "plain");
    expect(waiting.results).toMatchObject([{ phase: "Pending", target: "web-1" }]);
    expect((await frisbee.outcome("hasty")).results).toMatchObject([
      {
        phase: "Failed",
        message: expect.stringMatching(/not tried again: 1s passed while waiting for a new pod/),
      },
    ]);
    await frisbee.add(pods, "web-new", {
      metadata: { labels: selector.matchLabels },
      spec: frisbee.podSpec(),
    });
    await until(() => frisbee.lines("plain").length === 2 && frisbee.lines("spent").length === 2);
    expect((await frisbee.outcome("durable")).results).toMatchObject([
      { phase: "Success", target: "web-new", attempts: 2, stdout: "done\n" },
    ]);

    await frisbee.killOperator();
    await frisbee.startOperator();
    expect(await frisbee.outcome("plain")).toMatchObject({
      phase: "Success",
      results: [{ target: "web-new", attempts: 3, stdout: "done\n" }],
    });
    expect((await frisbee.muster("status", "plain")).stdout).toMatch(/web-new +Success \(try 3\)/);
    expect(await frisbee.outcome("spent")).toMatchObject({
      phase: "Failed",
      results: [{ reason: "OutcomeUnknown", attempts: 2 }],
    });
    expect(await frisbee.outcome("once")).toMatchObject({
      phase: "Failed",
      results: [{ message: expect.stringMatching(/outcome unknown|, and .*web-1/) }],
    });
    expect(Object.keys(calls).map((name) => frisbee.lines(name).join())).toEqual([
      "web-1,web-new,web-new",
      "web-1,web-new",
      "web-1,web-new",
      "web-1",
      "web-1",
    ]);
  },
);

clusterTest("a job whose Service has lost its pod is not tried again, and says why", async ({ frisbee }) => {
  await frisbee.service();
  await frisbee.call(
    onDb(1, `[ -e /shared/ran ] || { touch /shared/ran; exit 3; }; ${hangsUntil(9, "tries")}`, repeatable(5)),
  );
  await until(() => frisbee.read("tries"));
  await frisbee.delete(pods, "db");
  expect((await frisbee.outcome()).results).toMatchObject([
    { phase: "Failed", attempts: 2, message: expect.stringContaining("it was not tried again: the pod db") },
  ]);
});
