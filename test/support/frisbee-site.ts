import { calls } from "../../src/frisbee/call/api/call.ts";
import { virtualObjects } from "../../src/frisbee/call/api/virtual-object.ts";
import { frisbeeServices } from "../../src/frisbee/service/api/service.ts";
import { pods } from "../../src/kube/resources.ts";
import { Site } from "./site.ts";
import { images } from "./specs.ts";
import { until } from "./until.ts";

export const selector = { matchLabels: { app: "web" } };

/** The fields of a Call that runs a shell line in the pods that `targets` makes. */
export const onWeb = (line, fields) => ({ selector, command: ["sh", "-c", line], ...fields });

/** The fields of a Call that runs a shell line `times` times in the Service `db`. */
export const onDb = (times, line, fields) => ({
  services: Array(times).fill("db"),
  command: ["sh", "-c", line],
  ...fields,
});

export const frisbeeManifest = (kind, name, spec) => ({
  apiVersion: calls.apiVersion,
  kind,
  metadata: { name },
  spec,
});

function podSpec(site, container = {}, fields = {}) {
  const main = {
    name: "main",
    image: images.mpi,
    command: ["sleep", "inf"],
    volumeMounts: [{ name: "shared", mountPath: "/shared" }],
  };
  return {
    terminationGracePeriodSeconds: 0,
    automountServiceAccountToken: false,
    volumes: [{ name: "shared", hostPath: { path: site.path("") } }],
    containers: [{ ...main, ...container }],
    ...fields,
  };
}

/** Creates the pods `web-1` and up, and does not wait for them. */
export async function addTargets(site, count = 1, container = {}, fields = {}) {
  for (let index = 1; index <= count; index++)
    await site.add(pods, `web-${index}`, {
      metadata: { labels: selector.matchLabels },
      spec: podSpec(site, container, fields),
    });
}

/** A site with the means to make Calls and their targets. */
export class FrisbeeSite extends Site {
  controllers = ["call", "service"];

  podSpec(container, fields) {
    return podSpec(this, container, fields);
  }

  targets(count, container, fields) {
    return addTargets(this, count, container, fields);
  }

  service(name = "db", fields = {}, metadata = {}) {
    return this.add(frisbeeServices, name, { metadata, spec: { ...this.podSpec(), ...fields } });
  }

  call(spec, name = "c", metadata = {}) {
    return this.add(calls, name, { metadata, spec });
  }

  /** Waits for a status that satisfies `test`. Throws at once if the object ends without doing so. */
  when(test, name = "c", kind = calls) {
    return until(async () => {
      const { status } = await this.get(kind, name);
      if (status?.phase && test(status)) return status;
      if (["Success", "Failed"].includes(status?.phase))
        throw new Error(`${name} ended as ${status.phase}: ${status.message}`);
    }, 150);
  }

  says(pattern, name = "c", kind = calls) {
    return this.when(({ message }) => pattern.test(message), name, kind);
  }

  outcome(name = "c", kind = calls) {
    return this.when(({ phase }) => ["Success", "Failed"].includes(phase), name, kind);
  }

  /** Creates a Call, and resolves with its final status. */
  async finish(spec, name = "c") {
    await this.call(spec, name);
    return this.outcome(name);
  }

  /** Annotates the Call `c` with an alert's state, as Frisbee's Grafana webhook would. */
  alert(state, fields = {}, prefix = "") {
    const values = {
      name: `${this.namespace}/Call/c`,
      state,
      details: "{}",
      timestamp: new Date().toISOString(),
      ...fields,
    };
    const annotations = Object.entries(values).map(([key, value]) => [
      `${prefix}alert.frisbee.dev/${key}`,
      value,
    ]);
    return this.patch(calls, { metadata: { annotations: Object.fromEntries(annotations) } });
  }

  async jobNames() {
    return (await this.list(virtualObjects)).map(({ metadata }) => metadata.name);
  }

  /** The command lines of a pod's processes. */
  async processes(pod = "web-1") {
    const { code, stdout, stderr } = await this.kubectl("exec", pod, "--", "ps", "-eo", "args=");
    if (code !== 0) throw new Error(`cannot list the processes of ${pod}: ${stderr}`);
    return stdout
      .trim()
      .split("\n")
      .filter((line) => !line.startsWith("ps "));
  }

  /** Waits until a pod has a process with exactly this command line. */
  waitForProcess(commandLine, pod) {
    return until(async () => (await this.processes(pod)).includes(commandLine));
  }
}
