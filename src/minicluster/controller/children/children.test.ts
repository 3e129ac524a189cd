import fc from "fast-check";
import { parse } from "smol-toml";
import { describe, expect, it } from "vitest";
import { awkwardText } from "../../../../test/support/awkward-text.ts";
import { planOf } from "../../../../test/support/plans.ts";
import { maximumScriptBytes } from "../../api/names.ts";
import { brokerConfig, hostlist } from "../../runtimes/flux/broker-config.ts";
import { certificateSecret, z85 } from "../../runtimes/flux/certificate.ts";
import { runtimes } from "../../runtimes/index.ts";
import { ownPodsPolicy } from "../../runtimes/network.ts";
import { entrypointConfigMap } from "./entrypoint.ts";
import { indexedJob } from "./job.ts";
import { agentSettings } from "./settings.ts";

describe("the certificate", () => {
  it("is encoded as ZeroMQ's specification shows", () => {
    expect(z85(Buffer.from("864FD26FB559F75B", "hex"))).toBe("HelloWorld");
  });

  it("is new for each cluster, and one from the spec stays out of the ConfigMap", () => {
    const [a, b] = [0, 1].map(() => certificateSecret(planOf()).stringData["curve.cert"]);
    expect(a).not.toBe(b);
    const plan = planOf({ flux: { curveCert: "secret-key = sesame" } });
    expect(JSON.stringify([entrypointConfigMap(plan), indexedJob(plan)])).not.toContain("sesame");
  });
});

describe("the host list", () => {
  const leadBroker = { address: "lead.example", name: "root", size: 3 };
  it.each([
    [{ size: 1 }, "c-0"],
    [{ size: 2, maxSize: 5 }, "c-[0-4]"],
    [
      { size: 2, flux: { bursting: { clusters: [{}, { name: "far", size: 1 }] } } },
      "c-[0-1],burst-0-[0-1],far-0",
    ],
    [
      { size: 2, flux: { bursting: { leadBroker, clusters: [{ name: "c", size: 2 }] } } },
      "root-[0-2],c-[0-1]",
    ],
    [{ size: 2, flux: { bursting: { leadBroker: { ...leadBroker, size: 1 } } } }, "root-0,c-[0-1]"],
    [{ flux: { bursting: { hostlist: "c-0,vm-[001-003]" } } }, "c-0,vm-[001-003]"],
  ])("of %j is %s", (spec, hosts) => expect(hostlist(planOf(spec))).toBe(hosts));
});

it("any name, path or policy reaches broker.toml and the settings as the same text", () => {
  const name = fc.stringMatching(/^[a-z][a-z0-9-]{0,30}[a-z0-9]$/);
  const mountPath = fc.stringMatching(/^\/[-\w./]{0,40}\w$/);
  const text = awkwardText.filter(Boolean);
  const property = fc.property(name, name, mountPath, text, (cluster, headlessName, mountPath, value) => {
    const flux = { container: { mountPath }, scheduler: { queuePolicy: value } };
    const { data } = entrypointConfigMap(
      planOf(
        { flux, network: { headlessName }, archive: { path: value }, containers: [{ logs: value }] },
        cluster,
      ),
    );
    expect(parse(data["broker.toml"])).toMatchObject({
      resource: { path: `${mountPath}/config/etc/flux/system/R` },
      bootstrap: {
        hosts: [{ host: `${cluster}-0`, connect: `tcp://${cluster}-0.${headlessName}.default.svc:8050` }],
      },
      "sched-fluxion-qmanager": { "queue-policy": value },
    });
    const { archive, logs } = JSON.parse(data["settings.json"]).ofRuntime;
    expect([archive, logs]).toEqual([value, value]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

it("the defaults are the same with and without a flux block", () => {
  const bare = planOf();
  expect(agentSettings(bare).ofRuntime.connectTimeout).toBe("5s");
  for (const flux of [{}, { container: {} }]) {
    expect([
      agentSettings(planOf({ flux })),
      brokerConfig(planOf({ flux })),
      indexedJob(planOf({ flux })),
    ]).toEqual([agentSettings(bare), brokerConfig(bare), indexedJob(bare)]);
  }
  expect(agentSettings(planOf({ flux: { connectTimeout: "" } })).ofRuntime.connectTimeout).toBe("");
});

it.each([
  [{ size: 4 }, "4"],
  [{ size: 4, maxSize: 8 }, "4"],
  [{ size: 4, minSize: 2 }, "2"],
])("the quorum of %j is %s", (spec, quorum) =>
  expect(String(agentSettings(planOf(spec)).ofRuntime.quorum)).toBe(quorum),
);

it.each([
  [{ cpu: "2500m", "nvidia.com/gpu": 4 }, 2, 4],
  [{ cpu: "100m", "amd.com/gpu": "0" }, 1, undefined],
  [{ memory: "1Gi" }, undefined, undefined],
])("the limits %j give Flux %s cores and %s GPUs", (limits, cores, gpus) => {
  const settings = agentSettings(planOf({ containers: [{ resources: { limits } }] }));
  expect([settings.cores, settings.ofRuntime.gpus]).toEqual([cores, gpus]);
});

it("only a queued Job that can grow is marked elastic, and only where Kueue allows it", () => {
  const jobLabels = { "kueue.x-k8s.io/queue-name": "q" };
  const elastic = (spec) => indexedJob(planOf(spec)).metadata.annotations["kueue.x-k8s.io/elastic-job"];
  expect([{ jobLabels, maxSize: 2 }, { jobLabels }, { maxSize: 2 }].map(elastic)).toEqual([
    "true",
    undefined,
    undefined,
  ]);
  expect(
    elastic({ jobLabels, maxSize: 2, jobAnnotations: { "kueue.x-k8s.io/job-min-parallelism": "1" } }),
  ).toBeUndefined();
});

it("an MPICH cluster admits its own pods, and others only on the ports that it declares", () => {
  const { ingress } = ownPodsPolicy(
    planOf({ runtime: "mpich", containers: [{ command: "x", ports: [8080] }] }),
    "hydra",
  ).object.spec;
  expect(ingress).toEqual([
    { from: [{ podSelector: { matchLabels: { "muster/minicluster": "c" } } }] },
    { ports: [{ port: 8080 }] },
  ]);
});

it.each(Object.keys(runtimes))("under %s, any text that a spec may have fits in its ConfigMap", (runtime) => {
  for (let bytes = maximumScriptBytes; bytes > 700 * 1024; bytes -= 10 * 1024) {
    const containers = [
      { image: "app", launcher: runtime === "slurm", commands: { script: "x".repeat(bytes) } },
    ];
    const { data } = entrypointConfigMap(planOf({ runtime, containers }));
    expect(Buffer.byteLength(Object.values(data).join(""))).toBeLessThan(2 ** 20);
  }
});
