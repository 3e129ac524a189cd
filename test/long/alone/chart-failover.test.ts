import { expect } from "vitest";
import { calls } from "../../../src/frisbee/call/api/call.ts";
import { jobs, leases, namespaces, pods } from "../../../src/kube/resources.ts";
import { onServer } from "../../support/batch-site.ts";
import { infinispanTest } from "../../support/fixtures.ts";
import { chart, helm } from "../../support/helm.ts";
import { killContainer } from "../../support/node.ts";
import { client } from "../../support/site.ts";
import { images, mpich, restricted } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

infinispanTest(
  "the chart's operator, in a restricted namespace, runs each kind once although its leader is killed",
  async ({ bareBatch: site, onTestFinished }) => {
    const { namespace } = site;
    await client.patch(
      namespaces,
      { name: namespace },
      { metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } } },
    );
    await site.login();
    onTestFinished(() => helm("uninstall", "muster", "-n", namespace));
    await helm("install", "muster", chart, "-n", namespace, {
      image: images.operator,
      namespaced: true,
      crds: false,
    });
    const script = "echo started; until [ -e /tmp/go ]; do sleep 0.2; done";
    await site.create(
      mpich({ commands: { script }, securityContext: { ...restricted, readOnlyRootFilesystem: false } }),
      "m",
    );
    const append = ["bash", "-c", "echo $0 >>/tmp/ran", "line"];
    await site.add(calls, "before", { spec: { miniCluster: { name: "m" }, command: append } });
    await site.kubectl("wait", "--for=condition=Complete", "call/before", "--timeout=150s");
    await site.batch(onServer(`create counter --type=strong ${namespace}\nadd ${namespace}`));
    const held = ["bash", "-c", "echo held >>/tmp/ran; sleep 600"];
    await site.add(calls, "during", { spec: { miniCluster: { name: "m" }, command: held } });
    const lead = (await site.list(pods, "job-name=m"))[0].metadata.name;
    const ran = async () => (await site.kubectl("exec", lead, "--", "cat", "/tmp/ran")).stdout;
    await until(async () => (await ran()).includes("held"));

    const holder = async () => (await site.get(leases, "muster-local")).spec.holderIdentity;
    const first = await holder();
    const leader = await site.get(pods, first.split("_")[0]);
    await killContainer(leader);
    await site.add(calls, "after", { spec: { miniCluster: { name: "m" }, command: append } });
    await site.kubectl("wait", "--for=condition=Complete", "call/after", "--timeout=150s");
    expect([await holder(), await ran()]).toEqual([expect.not.stringContaining(first), "line\nheld\nline\n"]);
    await site.kubectl("exec", lead, "--", "touch", "/tmp/go");
    expect(
      (await site.kubectl("wait", "--for=condition=Complete", "mc/m", "batch/c", "--timeout=100s")).code,
    ).toBe(0);
    expect((await site.get(calls, "during")).status.results).toMatchObject([{ reason: "OutcomeUnknown" }]);
    expect([await site.rest(`counters/${namespace}`), (await site.kubectl("logs", lead)).stdout]).toEqual([
      "1",
      "started\n",
    ]);
    expect((await site.list(jobs)).map(({ status }) => status.failed ?? 0)).toEqual([0, 0]);
  },
);
