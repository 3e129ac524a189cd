import { setTimeout } from "node:timers/promises";
import { configMaps, jobs } from "../src/kube/resources.ts";
import { miniClusters } from "../src/minicluster/api/minicluster.ts";
import { requestCount } from "./api-requests.ts";
import { secondsTaken, until } from "./async.ts";
import { nextName } from "./bare-job.ts";
import type { Settings } from "./benchmark.ts";
import { fluxSpec } from "./flux-spec.ts";
import type { OperatorProcess } from "./operator-process.ts";
import { type BenchSandbox, namespace } from "./sandbox.ts";

/** An account that does not exist keeps the Job from getting a pod, which would count among the load's. */
const spec = { ...fluxSpec(1, "true"), pod: { serviceAccountName: "absent" } };
const samplesAlone = 5;

interface SmallJobs {
  /** Resolves with what each sample costs the operator, so that this can be left out of the cost of a load. */
  measureAlone: (operator: OperatorProcess) => Promise<{ cpuSeconds: number; requests: number }>;
  /** Takes a sample every five seconds until the load has ended, and resolves with their number. */
  measureDuring: (label: string, load: Promise<void>) => Promise<number>;
}

/**
 * Times a small MiniCluster from its creation until it has its Job. The floor is four requests in a row, as that takes,
 * from a plain client. It shows how much the API server itself has slowed.
 */
export function smallJobs(sandbox: BenchSandbox, record: Settings["record"]): SmallJobs {
  const { client } = sandbox;
  const sample = async (measure: string): Promise<void> => {
    const metadata = { namespace, name: nextName() };
    const seconds = await secondsTaken(async () => {
      await sandbox.create(miniClusters, metadata.name, spec);
      await until(async () => !!(await client.get(jobs, metadata)), 5, 60);
    });
    record(measure, "Muster", seconds * 1000);
    const floor = await secondsTaken(async () => {
      for (let count = 0; count < 4; count++)
        await client.create(configMaps, { metadata: { namespace, name: nextName() } });
    });
    record(measure, "floor", floor * 1000);
    await setTimeout(500);
    await client.delete(miniClusters, (await client.get(miniClusters, metadata))!);
  };
  return {
    measureAlone: async (operator) => {
      await sample("a first small Job");
      const [cpu, requests] = [operator.cpuSeconds(), await requestCount(client)];
      for (let count = 0; count < samplesAlone; count++) await sample("a small Job alone");
      return {
        cpuSeconds: (operator.cpuSeconds() - cpu) / samplesAlone,
        requests: ((await requestCount(client)) - requests) / samplesAlone,
      };
    },
    measureDuring: async (label, load) => {
      let count = 0;
      const ended = load.then(() => true);
      for (; !(await Promise.race([ended, setTimeout(5000, false)])); count++)
        await sample(`a small Job beside ${label}`);
      return count;
    },
  };
}
