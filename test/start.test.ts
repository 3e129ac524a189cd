import { describe, expect } from "vitest";
import { jobs, pods, resource } from "../src/kube/resources.ts";
import { clusterTest, fluxTest, greeting, runtimes, viewTest } from "./support/fixtures.ts";
import { flux, images, manifest, mpich, view } from "./support/specs.ts";
import { until } from "./support/until.ts";

describe.concurrent.each(runtimes)("under %s", (runtime, spec, test) => {
  const { program, lines } = greeting(runtime);

  test("the work starts with no DNS at all, so no cached miss can delay it", async ({ site }) => {
    const podTemplate = { spec: { dnsPolicy: "None", dnsConfig: { nameservers: ["127.0.0.1"] } } };
    const { log } = await site.complete(spec({ command: program }, { size: 2, podTemplate }));
    expect(log.split("\n")).toEqual(expect.arrayContaining(lines));
  });

  test("with the operator killed as it creates the Job, the pods find each other by DNS, and the next operator reports the result", async ({
    site,
  }) => {
    site.proxy.after = ({ method, url }) => method === "POST" && url.includes("/jobs") && site.killOperator();
    const untilBoth = "until grep -q c-0 /shared/out && grep -q c-1 /shared/out; do sleep 0.1; done";
    const script = `${program} >>/shared/out; ${untilBoth}; exit 6`;
    await site.create(spec({ commands: { script }, volumes: site.volumes }, { size: 2 }));
    await site.jobCondition("Failed");
    expect((await site.status()).observedGeneration).toBe(0);
    await site.startOperator();
    expect(await site.ended()).toMatchObject({
      phase: "Failed",
      reason: "WorkloadFailed",
      exitCode: 6,
      attempts: 1,
    });
    expect(site.lines("out").sort()).toEqual(lines);
  });
});

// A broker that tried to connect earlier would be in ZeroMQ's backoff when the lead came up, and join late.
fluxTest(
  "a worker starts its broker only once a late lead listens, and joins on that first try",
  async ({ site }) => {
    await site.create(
      flux(
        { commands: { brokerPre: "sleep 20; touch /shared/late" }, volumes: site.volumes },
        { size: 2, flux: { wrap: "bash,/shared/wrap" } },
      ),
    );
    site.write(
      "wrap",
      '[ -e /shared/late ] && echo after >>/shared/$HOSTNAME || echo before >>/shared/$HOSTNAME; exec "$@"',
    );
    await site.reaches({ phase: "Running", ready: 2 });
    expect(site.lines("c-1")).toEqual(["after"]);
  },
);

fluxTest("--cluster-domain gives full names, for pods with no search path", async ({ bare }) => {
  await bare.startOperator("--cluster-domain", "kube.local");
  const { log } = await bare.complete(
    flux(
      { command: "cat /mnt/flux/config/etc/flux/config/broker.toml" },
      { size: 2, network: { interface: "eth0" } },
    ),
  );
  expect(log).toContain(`tcp://%h.c.${bare.namespace}.svc.kube.local:%p`);
  expect(log).toContain("tcp://eth0:%p");
});

describe.concurrent("a start that cannot happen is named", () => {
  clusterTest("an image that cannot be pulled, in status and by muster run", async ({ bare }) => {
    const input = JSON.stringify(manifest(mpich({ image: "localhost/nowhere:1", command: "true" })));
    const { output, done } = bare.startMuster("run", ["-"], input);
    await until(() => output.stderr.includes("cannot be pulled"));
    await bare.edit({ startTimeoutSeconds: 1 });
    const { code, stderr } = await done;
    expect(stderr).toMatch(
      /Starting +rank 0: the image localhost\/nowhere:1 of container c cannot be pulled/,
    );
    expect(await bare.status()).toMatchObject({
      phase: "Failed",
      reason: "StartTimeout",
      message: expect.stringContaining("cannot be pulled"),
    });
    expect(code).toBe(1);
    await bare.jobCondition("Failed");
  });

  clusterTest("a pod that no node fits, as when spreading is required", async ({ site }) => {
    await site.create(mpich({ command: "true" }, { size: 2, spread: "required" }));
    expect((await site.reaches({ reason: "Unschedulable" })).message).toMatch(
      /^rank \d: no node fits: .*anti-affinity/,
    );
    await until(async () => (await site.eventReasons()).includes("Unschedulable"));
  });

  clusterTest("an image without a shell, Flux or MPICH", async ({ site }) => {
    await site.create(mpich({ image: images.pause, command: "true" }), "sh");
    await site.create(flux({ image: images.mpi, command: "true" }), "flux");
    await site.create(mpich({ command: "true", environment: { PATH: "/usr/bin" } }), "mpich");
    await site.create(
      view({ image: images.mpi, command: "true" }, { flux: { container: { image: images.mpi } } }),
      "view",
    );
    const causes = {
      sh: "has no /bin/sh",
      flux: "no flux on its PATH",
      mpich: "no mpiexec on its PATH",
      view: "is no Flux view",
    };
    for (const [name, cause] of Object.entries(causes)) {
      expect(await site.ended(name)).toMatchObject({
        reason: "StartFailed",
        message: expect.stringContaining(cause),
      });
    }
  });

  viewTest("a view that the application's image cannot run", async ({ site }) => {
    const result = await site.complete(view({ image: images.mpi, command: "true" }));
    expect(result).toMatchObject({
      reason: "StartFailed",
      message: expect.stringMatching(/Flux cannot run in this image: .*shared libraries/),
    });
  });

  fluxTest("a broker configuration that Flux refuses", async ({ site }) => {
    const result = await site.complete(flux({ command: "true" }, { flux: { brokerConfig: "not toml" } }));
    expect(result).toMatchObject({
      reason: "BrokerFailed",
      attempts: 0,
      log: expect.stringContaining("Config file error"),
    });
  });

  clusterTest("a volume or a variable whose Secret is missing", async ({ site }) => {
    await site.create(
      mpich({ command: "true", volumes: { key: { path: "/key", secretName: "absent" } } }),
      "volume",
    );
    await site.create(
      mpich({ command: "true", secrets: { KEY: { name: "absent", key: "key" } } }),
      "variable",
    );
    for (const name of ["volume", "variable"]) {
      expect((await site.reaches({ reason: "ContainerBlocked" }, name)).message).toContain(
        'secret "absent" not found',
      );
    }
  });

  clusterTest("a quota that refuses the pods, or the Job", async ({ site }) => {
    const quotas = resource("v1", "ResourceQuota");
    await site.add(quotas, "q", { spec: { hard: { pods: "0", "count/jobs.batch": "0" } } });
    await until(async () => (await site.get(quotas, "q")).status.used?.["count/jobs.batch"]);
    await site.create(mpich({ command: "true" }));
    expect((await site.reaches({ phase: "Pending", reason: "CreateRefused" })).message).toMatch(
      /the Job c was refused: .*exceeded quota/,
    );
    await site.patch(quotas, { spec: { hard: { "count/jobs.batch": "1" } } }, "q");
    expect((await site.reaches({ phase: "Starting", reason: "CreateRefused" })).message).toMatch(
      /cannot create pods: .*exceeded quota/,
    );
    expect(await site.list(jobs)).toHaveLength(1);
    expect(await site.list(pods)).toEqual([]);
  });
});

fluxTest(
  "an interface without the pod's address does not cut the brokers off, and a missing one is named",
  async ({ site }) => {
    await site.create(flux({ command: "true" }, { network: { interface: "ib0" } }), "missing");
    const { log } = await site.complete(
      flux({ command: "printenv FI_TCP_IFACE" }, { size: 2, network: { interface: "lo" } }),
    );
    expect(log).toContain("lo\nlo\n");
    expect((await site.ended("missing")).message).toBe("rank 0: the pod has no network interface ib0");
  },
);

fluxTest("with disableSocket, workers are still ready and the usual socket still works", async ({ site }) => {
  await site.create(flux({}, { size: 2, flux: { disableSocket: true } }));
  await site.reaches({ phase: "Running", ready: 2 });
  expect(await site.shell("flux getattr local-uri", 1)).toBe("local:///mnt/flux/config/run/flux/local-1");
});
