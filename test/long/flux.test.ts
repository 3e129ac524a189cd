import { existsSync } from "node:fs";
import { expect } from "vitest";
import { configMaps, pods, secrets, services } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { fluxTest, viewTest } from "../support/fixtures.ts";
import { flux, images, quiet, view } from "../support/specs.ts";
import { until } from "../support/until.ts";

const launch = (script, commands = {}) => ({ launcher: true, commands: { script, ...commands } });

/** The certificate that the operator made for a throw-away cluster. */
async function someCertificate(site) {
  await site.create(flux({}, { pod: { schedulerName: "nobody" } }), "donor");
  const [secret] = await until(async () =>
    (await site.list(secrets)).length > 0 ? site.list(secrets) : undefined,
  );
  return Buffer.from(secret.data["curve.cert"], "base64").toString();
}

for (const [way, spec, test] of [
  ["a view", view, viewTest],
  ["the image's own Flux", flux, fluxTest],
]) {
  test(`with ${way}, a hook can declare GPUs by rewriting Flux's resource file under the view`, async ({
    site,
  }) => {
    const pre =
      "flux R encode --hosts=${hosts} --cores=0-2 --gpus=0-1 >/tmp/R; mv /tmp/R ${viewroot}/etc/flux/system/R";
    const script =
      "flux resource list -s free -no '{nnodes} {ncores} {ngpus}'; ls /mnt/flux/{view,config}/{run/flux/local,curve/curve.cert,etc/flux/config/broker.toml} | wc -l";
    expect((await site.complete(spec(launch(script, { pre }), { size: 2, ...quiet }))).log).toBe(
      "2 6 4\n6\n",
    );
  });

  test(`with ${way}, the helper files and variables work under any mountPath`, async ({ site }) => {
    const pre =
      'echo "$viewbase $viewroot $configroot $viewbin $software $hosts $mainHost $cfg $curvepath $workdir $fluxuser $fluxuid $STATE_DIR $FLUX_OUTPUT_DIR" >/tmp/seen; "$fluxpath" version >/dev/null';
    const container = { mountPath: "/opt/f", name: "own", ...(spec === flux && { disable: true }) };
    await site.create(
      spec(
        { commands: { pre } },
        {
          maxSize: 2,
          logging: { strict: true },
          flux: { container, environment: { WHERE: "$viewbase/a b" } },
        },
      ),
    );
    await site.reaches({ phase: "Running" });
    expect(await site.shell("cat /tmp/seen")).toBe(
      "/opt/f /opt/f/view /opt/f/config /opt/f/view/bin /opt/f/software c-[0-1] c-0 /opt/f/config/etc/flux/config /opt/f/config/curve/curve.cert / root 0 /opt/f/config/var/lib/flux /tmp/fluxout",
    );
    const { metadata } = await site.pod(0);
    const documented =
      '. /opt/f/flux-view.sh; echo "$WHERE"; flux proxy $fluxsocket flux run hostname; echo flux getattr rank | /opt/f/flux-connect.sh; ls /opt/f/*.txt /opt/f/load*';
    expect((await site.kubectl("exec", metadata.name, "--", "bash", "-c", documented)).stdout).toBe(
      "/opt/f/a b\nc-0\n0\n/opt/f/flux-operator-done.txt\n/opt/f/load-fluxion.sh\n",
    );
  });

  test(`with ${way}, Fluxion and its policy are used where there is Fluxion, unless simple is set`, async ({
    site,
  }) => {
    // On a terminal, flux run prints its progress if the job is slow to start. The pipe keeps that out of the log.
    const script =
      "ls /opt/software/flux/lib/flux/modules | grep -c fluxion-qmanager; flux module list | grep -oE '^sched-(simple|fluxion-qmanager)'; flux config get sched-fluxion-qmanager.queue-policy; set -o pipefail; flux run true 2>&1 | cat";
    await site.create(spec(launch(script), { ...quiet, flux: { scheduler: { simple: true } } }), "simple");
    const { log, phase } = await site.complete(
      spec(launch(script), { ...quiet, flux: { scheduler: { queuePolicy: "easy" } } }),
    );
    expect(["0\nsched-simple\neasy\n", "1\nsched-fluxion-qmanager\neasy\n"]).toContain(log);
    expect([phase, (await site.ended("simple")).phase]).toEqual(["Succeeded", "Succeeded"]);
    expect(await site.log(0, "simple")).toMatch(/^\d\nsched-simple\nfcfs\n$/);
  });
}

viewTest("an image's own /opt/software is never hidden", async ({ site }) => {
  // The init container of the view leaves a file out, which the application's image has.
  const podTemplate = {
    spec: {
      initContainers: [
        {
          name: "flux-view",
          command: [
            "bash",
            "-c",
            "rm /opt/software/flux/lib/pkgconfig/flux-core.pc && /flux_operator/flux-init.sh",
          ],
        },
      ],
    },
  };
  const result = await site.complete(
    view(
      { image: images.flux, command: "ls /opt/software/flux/lib/pkgconfig/flux-core.pc" },
      { podTemplate },
    ),
  );
  expect(result.phase).toBe("Succeeded");
});

fluxTest(
  "Flux's resources follow the CPU limit, and tasks are not bound to the same cores",
  async ({ site }) => {
    const script =
      "flux resource list -s free -no '{nnodes} {ncores}'; [ \\$(flux run nproc) = \\$(nproc) ] && echo unbound";
    const resources = { limits: { cpu: "7500m" }, requests: { cpu: "10m" } };
    expect((await site.complete(flux({ ...launch(script), resources }, { size: 2, ...quiet }))).log).toBe(
      "2 14\nunbound\n",
    );
  },
);

fluxTest("topology, log level, timeout and ZeroMQ debugging reach the brokers", async ({ site }) => {
  const script =
    "for a in tbon.topo log-stderr-level tbon.connect_timeout tbon.zmqdebug; do echo \\$a=\\$(flux getattr \\$a); done; flux exec -r 2 flux getattr tbon.level | sed s/^/level=/";
  const { log } = await site.complete(
    flux(launch(script), {
      size: 3,
      logging: { zeromq: true },
      flux: { topology: "kary:1", logLevel: 3, connectTimeout: "2s", disableSocket: true },
    }),
  );
  for (const line of [
    "tbon.topo=kary:1",
    "log-stderr-level=3",
    "tbon.connect_timeout=2s",
    "tbon.zmqdebug=1",
    "level=2",
  ])
    expect(log).toContain(`${line}\n`);
  expect(log).toContain("-Stbon.topo");
  expect(log).not.toContain("-Slocal-uri");
});

fluxTest("minimalService is headless, and every worker still joins", async ({ site }) => {
  const { log } = await site.complete(
    flux({ command: "mpi-hello" }, { size: 3, flux: { minimalService: true, topology: "kary:1" } }),
  );
  expect(log).toContain("rank 2/3 on c-2 sum 3");
  expect((await site.get(services)).spec).toMatchObject({ clusterIP: "None", ports: [{ port: 8050 }] });
});

fluxTest(
  "a custom brokerConfig is used as written, with the older paths, a given certificate and a munge key",
  async ({ site }) => {
    const curveCert = await someCertificate(site);
    await site.add(secrets, "munge", { stringData: { "munge.key": "sesame\n" } });
    const brokerConfig = `# $HOME $(date) stay
[resource]
path = "/mnt/flux/view/etc/flux/system/R"
[bootstrap]
curve_cert = "/mnt/flux/view/curve/curve.cert"
default_port = 9000
default_bind = "tcp://eth0:%p"
default_connect = "tcp://%h.flux-service.${site.namespace}.svc.kube.local:%p"
hosts = [{ host = "c-[0-1]" }]
`;
    const script =
      "flux run -N2 hostname | sort; cat /etc/munge/munge.key /mnt/flux/config/{etc/flux/config/broker.toml,curve/curve.cert}";
    const spec = flux(launch(script), {
      size: 2,
      ...quiet,
      network: { headlessName: "flux-service" },
      flux: { brokerConfig, curveCert, mungeSecret: "munge" },
    });
    expect((await site.complete(spec)).log).toBe(`c-0\nc-1\nsesame\n${brokerConfig}${curveCert}`);
  },
);

fluxTest(
  "the private key is in a Secret, readable by its owner, and in no log or ConfigMap",
  async ({ site }) => {
    const { log } = await site.complete(
      flux({ command: "stat -c mode=%a /mnt/flux/config/curve/curve.cert" }),
    );
    const [secret] = await site.list(secrets);
    const [, key] = /secret-key = "(.{40})"/.exec(
      Buffer.from(secret.data["curve.cert"], "base64").toString(),
    );
    expect(log).toContain("mode=600");
    const everything = [
      log,
      site.operator.output.stderr,
      JSON.stringify([await site.list(configMaps), await site.list(pods), await site.list(miniClusters)]),
    ];
    for (const text of everything) expect(text).not.toContain(key);
  },
);

fluxTest("the archive is saved on deletion, and a larger cluster lists the old jobs", async ({ site }) => {
  const spec = (size) =>
    flux(
      { volumes: site.volumes },
      { size, interactive: true, archive: { path: "/shared/my state/$a'.tar.gz" } },
    );
  await site.create(spec(2));
  await site.reaches({ phase: "Running", ready: 2 });
  await site.shell("flux run --job-name=first true && flux run -N2 --job-name=second true");
  await site.delete(miniClusters);
  await until(async () => (await site.list(pods)).length === 0);
  expect(existsSync(site.path("my state/$a'.tar.gz"))).toBe(true);
  await site.create(spec(3));
  await site.reaches({ phase: "Running", ready: 3 });
  expect(await site.shell("flux jobs -a -no {name} | sort")).toBe("first\nsecond");
  expect(await site.shell("flux run -N3 hostname | wc -l")).toBe("3");
});

for (const [way, bursting] of [
  ["clusters", { clusters: [{ size: 2 }] }],
  ["a hostlist", { hostlist: "c-[0],burst-0-[0-1]" }],
]) {
  fluxTest(`two MiniClusters form one instance, by ${way}, and end together`, async ({ site }) => {
    const curveCert = await someCertificate(site);
    const door = await site.add(services, "door", {
      spec: { selector: { "job-name": "c", "job-index": "0" }, ports: [{ port: 9050, targetPort: 8050 }] },
    });
    // Fluxion refuses a job for ranks that are down, where the simple scheduler queues it.
    const allUp = "until flux resource list -s up -no {nnodes} | grep -qx 3; do sleep 1; done";
    await site.create(
      flux(launch(`${allUp}; flux run -N3 mpi-hello | sort`), { ...quiet, flux: { curveCert, bursting } }),
    );
    const leadBroker = { address: door.spec.clusterIP, port: 9050, name: "c", size: 1 };
    await site.create(
      flux({}, { size: 2, flux: { curveCert, bursting: { ...bursting, leadBroker } } }),
      "burst-0",
    );
    expect((await site.ended()).phase).toBe("Succeeded");
    expect(await site.log()).toBe(
      "rank 0/3 on c-0 sum 3\nrank 1/3 on burst-0-0 sum 3\nrank 2/3 on burst-0-1 sum 3\n",
    );
    expect((await site.ended("burst-0")).phase).toBe("Succeeded");
  });
}

fluxTest("on the node's network a broker still finds its rank", async ({ site }) => {
  expect(
    (
      await site.complete(
        flux(launch("hostname; flux getattr hostlist"), { ...quiet, pod: { hostNetwork: true } }),
      )
    ).log,
  ).toBe("sandbox\nc-0\n");
});
