import { expect } from "vitest";
import { calls } from "../src/frisbee/call/api/call.ts";
import { Client } from "../src/kube/client.ts";
import { clusterTest } from "./support/fixtures.ts";
import { onDb, onWeb } from "./support/frisbee-site.ts";
import { client, rbac } from "./support/site.ts";
import { until } from "./support/until.ts";

const plain = { callable: "x", services: ["db"] };

clusterTest(
  "a mistake that only a parser finds fails the Call before any command, and edits are refused",
  async ({ frisbee }) => {
    await frisbee.service();
    const mistakes = {
      "spec.expect[1].stdout": { expect: [{}, { stdout: "(?=x)" }] },
      "spec.schedule.cron": { schedule: { cron: "0 0 * * * *" } },
      "spec.timeout": { timeout: "0s" },
      "spec.suspendWhen.state": { suspendWhen: { state: "{{ .NumFailedJobs | add1 }} > 1" } },
      "spec.repeat.cron": { repeat: { cron: "TZ=Mars/Olympus @daily" } },
    };
    for (const [index, [field, fields]] of Object.entries(mistakes).entries()) {
      const { phase, message } = await frisbee.finish(onDb(2, "echo >>/shared/ran", fields), `c${index}`);
      expect([phase, message.split(": ")[0]]).toEqual(["Failed", field]);
    }
    expect(frisbee.read("ran")).toBe("");
    await expect(frisbee.patch(calls, { spec: { services: ["db"], expect: [{}] } }, "c0")).rejects.toThrow(
      /services cannot be changed/,
    );
    await frisbee.patch(calls, { spec: { repeat: { cron: "@yearly" } } }, "c4");
    await until(async () => (await frisbee.get(calls, "c4")).status.reason === "Repeating");
    expect((await frisbee.get(calls, "c4")).status.conditions).toBeUndefined();
  },
);

clusterTest("a Call gives no one an exec that they lack, on create or by an edit", async ({ frisbee }) => {
  const userWith = async (name, ...rules) => {
    const role = `${frisbee.namespace}-${name}`;
    const own = { apiGroups: ["frisbee.dev"], resources: ["calls"], verbs: ["create", "patch"] };
    await client.create(rbac("ClusterRole"), { metadata: { name: role }, rules: [own, ...rules] });
    const user = Client.connect({ kubeconfig: await frisbee.user(name, role), env: {} });
    const at = (call) => ({ name: call, namespace: frisbee.namespace });
    return {
      create: (call, spec) => user.create(calls, { metadata: at(call), spec }),
      patch: (call, patch) => user.patch(calls, at(call), patch),
    };
  };
  const weak = await userWith("weak");
  const strong = await userWith("strong", { apiGroups: [""], resources: ["pods/exec"], verbs: ["create"] });
  await frisbee.targets();
  await frisbee.service("db", { callables: { x: { container: "main", command: ["true"] } } });
  const refusal = /needs the right to create pods\/exec/;
  for (const spec of [
    onWeb("true"),
    onDb(1, "true"),
    { miniCluster: { name: "m" }, command: ["true"] },
    { ...plain, stdin: "" },
  ])
    await expect(weak.create("no", spec)).rejects.toThrow(refusal);
  await weak.create("callable", plain);
  await strong.create("selector", onWeb("true"));
  for (const name of ["callable", "selector"]) expect((await frisbee.outcome(name)).phase).toBe("Success");
  const repeat = { cron: "@yearly" };
  await strong.create("theirs", onWeb("true", { repeat, suspend: true }));
  await weak.create("mine", { ...plain, repeat });
  await expect(weak.patch("theirs", { spec: { command: ["id"] } })).rejects.toThrow(refusal);
  await expect(weak.patch("theirs", { spec: { suspend: false } })).rejects.toThrow(refusal);
  await expect(weak.patch("mine", { spec: { callable: null, command: ["id"] } })).rejects.toThrow(refusal);
  const annotated = (key) => ({ metadata: { annotations: { [key]: "1" } } });
  await expect(weak.patch("theirs", annotated("muster/admitted"))).rejects.toThrow(refusal);
  await expect(weak.patch("mine", annotated("muster/trigger"))).rejects.toThrow(refusal);
  await strong.patch("mine", annotated("muster/trigger"));
  await weak.patch("mine", { spec: { suspend: true } });
  await weak.patch("theirs", { metadata: { labels: { seen: "yes" } } });
});

clusterTest("the operator refuses such a Call if the policy is missing or newer", async ({ frisbee }) => {
  await frisbee.targets();
  const answers = {
    missing: [404, {}],
    newer: [200, { metadata: { creationTimestamp: new Date(Date.now() + 3_600_000).toISOString() } }],
  };
  for (const [state, [code, body]] of Object.entries(answers)) {
    frisbee.proxy.before = ({ url }, response) =>
      url.includes("policybindings") && response.writeHead(code).end(JSON.stringify(body));
    expect((await frisbee.finish(onWeb("echo >>/shared/ran"), state)).message).toContain(
      `muster-call-exec is ${state}`,
    );
  }
  expect(frisbee.read("ran")).toBe("");
});
