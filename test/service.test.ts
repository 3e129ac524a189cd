import { expect } from "vitest";
import { frisbeeServices } from "../src/frisbee/service/api/service.ts";
import { pods, services } from "../src/kube/resources.ts";
import { clusterTest } from "./support/fixtures.ts";
import { onDb } from "./support/frisbee-site.ts";
import { untilGo } from "./support/specs.ts";
import { until } from "./support/until.ts";

const outcome = (site, name) => site.outcome(name, frisbeeServices);
const says = (site, name, pattern) => site.says(pattern, name, frisbeeServices);

clusterTest(
  "a Service has a decorated pod and a DNS name, and its pod goes when main succeeds",
  async ({ frisbee }) => {
    const [main] = frisbee.podSpec({
      command: ["sh", "-c", untilGo],
      ports: [{ containerPort: 1 }, { containerPort: 53, protocol: "UDP" }],
    }).containers;
    const setFields = [
      { field: "PodSpec.Containers.0.Ports.0.ContainerPort", value: "8080" },
      { field: "Containers.0.WorkingDir", value: "/shared" },
      { field: "PodSpec.ShareProcessNamespace", value: "true" },
    ];
    const containers = [main, { name: "side", image: main.image, command: ["sleep", "inf"] }];
    const decorators = { labels: { tier: "data" }, annotations: { note: "kept" }, setFields };
    await frisbee.service(
      "db",
      { containers, decorators, restartPolicy: "Always" },
      { labels: { team: "a" } },
    );
    expect((await says(frisbee, "db", /the pod runs/)).reason).toBe("ExactlyOneJobIsRunning");
    await until(async () => !(await frisbee.get(pods, "db")).metadata.finalizers);
    expect(await frisbee.get(pods, "db")).toMatchObject({
      metadata: {
        labels: { team: "a", tier: "data", "scenario.frisbee.dev/created-by": "db" },
        annotations: { note: "kept" },
      },
      spec: {
        restartPolicy: "Never",
        shareProcessNamespace: true,
        containers: [{ workingDir: "/shared" }, {}],
      },
    });
    await frisbee.delete(services, "db");
    expect((await until(() => frisbee.get(services, "db"))).spec).toMatchObject({
      selector: { "scenario.frisbee.dev/created-by": "db" },
      ports: [
        { name: "tcp-8080", port: 8080 },
        { name: "udp-53", protocol: "UDP" },
      ],
    });
    await expect(frisbee.patch(frisbeeServices, { spec: { hostname: "other" } }, "db")).rejects.toThrow(
      /cannot be changed/,
    );
    frisbee.write("go");
    expect(await outcome(frisbee, "db")).toMatchObject({
      phase: "Success",
      reason: "ExactlyOneJobIsSuccessful",
    });
    await until(async () => !(await frisbee.get(pods, "db")));
    expect((await frisbee.finish(onDb(1, "true"))).message).toMatch(/the Service db has ended, as Success/);
  },
);

clusterTest(
  "a failed container or a deleted pod fails a Service, whose pod is never made again",
  async ({ frisbee }) => {
    const [main] = frisbee.podSpec().containers;
    await frisbee.service("main", frisbee.podSpec({ command: ["sh", "-c", "echo why; exit 4"] }));
    await frisbee.service("side", { containers: [main, { ...main, name: "side", command: ["false"] }] });
    await frisbee.service("gone", {
      ...frisbee.podSpec({ command: ["sh", "-c", "trap 'exit 0' TERM; sleep inf & wait"] }),
      terminationGracePeriodSeconds: 5,
    });
    expect(await outcome(frisbee, "main")).toMatchObject({
      reason: "ExactlyOneJobIsFailed",
      message: "container main exited with 4",
    });
    expect((await frisbee.muster("logs", "service/main")).stdout).toBe("why\n");
    expect((await frisbee.get(services, "main")).spec.clusterIP).toBe("None");
    expect((await outcome(frisbee, "side")).message).toBe("container side exited with 1");
    await says(frisbee, "gone", /the pod runs/);
    await frisbee.delete(pods, "gone");
    expect(await outcome(frisbee, "gone")).toMatchObject({
      phase: "Failed",
      message: expect.stringMatching(/was deleted/),
    });
    await until(async () => !(await frisbee.get(pods, "gone")));
    expect(
      frisbee.proxy.requests.filter(({ method, url }) => method === "POST" && url.endsWith("/pods")),
    ).toHaveLength(3);
  },
);

clusterTest("a bad decorator, a bad path and a pod that cannot start are each named", async ({ frisbee }) => {
  await frisbee.service("a", {
    decorators: { telemetry: ["frisbee.system.telemetry.resources"], ingressPort: { name: "http" } },
  });
  await frisbee.service("b", {
    decorators: { setFields: [{ field: "PodSpec.Containers.3.Image", value: "x" }] },
  });
  await frisbee.service("c", frisbee.podSpec({ image: "localhost/absent", imagePullPolicy: "Never" }), {
    finalizers: ["services.frisbee.dev/finalizer"],
  });
  await frisbee.service("d", { volumes: [{ name: "shared", secret: { secretName: "absent" } }] });
  expect((await outcome(frisbee, "a")).message).toMatch(
    /decorators.ingressPort.name: no container has a port named http/,
  );
  expect((await outcome(frisbee, "b")).message).toBe(
    'spec.decorators.setFields[0]: PodSpec.Containers.3.Image has no entry "3"',
  );
  await says(frisbee, "c", /the image localhost\/absent of container main cannot be pulled/);
  await says(frisbee, "d", /secret "absent" not found/);
  expect((await frisbee.list(pods)).map(({ metadata }) => metadata.name)).toEqual(["c", "d"]);
  await frisbee.delete(frisbeeServices, "c");
  await until(async () => !(await frisbee.get(frisbeeServices, "c")));
});
