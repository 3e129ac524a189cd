import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { templates } from "../../src/frisbee/template/api/template.ts";
import { FrisbeeSite } from "./frisbee-site.ts";
import { images } from "./specs.ts";
import { until } from "./until.ts";

/** An action whose body uses the Template `sh`, which runs a shell line. */
export const serviceStep = (name, line, fields) => ({
  name,
  action: "Service",
  service: { templateRef: "sh", inputs: [{ line }] },
  ...fields,
});

export const clusterStep = (name, lines, cluster, fields) => ({
  name,
  action: "Cluster",
  cluster: { templateRef: "sh", inputs: lines.map((line) => ({ line })), ...cluster },
  ...fields,
});

export const callStep = (name, service, line, fields, call) => ({
  name,
  action: "Call",
  call: { services: [service], command: ["sh", "-c", line], ...call },
  ...fields,
});

export const teardown = (jobs, depends) => ({
  name: "teardown",
  action: "Delete",
  depends,
  delete: { jobs },
});

export const killOf = (...targets) => ({
  templateRef: "frisbee.system.chaos.pod.kill",
  inputs: targets.map((target) => ({ target })),
});

export const phasesOf = ({ steps }) => Object.fromEntries(steps.map(({ name, phase }) => [name, phase]));

export const stepOf = ({ steps }, name) => steps.find((step) => step.name === name);

/** A site with the means to make Scenarios. */
export class ScenarioSite extends FrisbeeSite {
  controllers = ["scenario", "cluster", "cascade", "chaos", "call", "service", "minicluster"];

  async open() {
    await super.open();
    await this.template("sh");
  }

  template(name, fields) {
    const service = this.podSpec({ command: ["sh", "-c", "{{.inputs.parameters.line}}"] }, fields);
    return this.add(templates, name, { spec: { inputs: { parameters: { line: "sleep inf" } }, service } });
  }

  /** An action that runs a script in a MiniCluster of one pod. */
  jobStep(name, rawScript, fields, spec) {
    const containers = [{ image: images.mpi, commands: { rawScript }, volumes: this.volumes }];
    return { name, action: "MiniCluster", minicluster: { runtime: "plain", containers, ...spec }, ...fields };
  }

  scenario(actions, spec, name = "s") {
    return this.add(scenarios, name, { spec: { actions, ...spec } });
  }

  /** Creates a Scenario, and resolves with its final status. */
  async play(actions, spec, name = "s") {
    await this.scenario(actions, spec, name);
    return this.outcome(name, scenarios);
  }

  stepReaches(step, phase) {
    return this.when((status) => status.steps && stepOf(status, step).phase === phase, "s", scenarios);
  }

  gone(kind, name) {
    return until(async () => !(await this.get(kind, name)));
  }
}
