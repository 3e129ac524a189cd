import * as z from "zod";
import type { PodSpec } from "../../../kube/objects.ts";
import { coreType } from "../../../schema/core.ts";
import { int32, int64, labelMap, quantity, textMap } from "../../../schema/fields.ts";
import { maximumSize } from "../../api/names.ts";

/** The fields of Kubeflow's kinds. They are only read from files, and never served. */

const replicaSpec = z.strictObject({
  replicas: int32(0, maximumSize).optional(),
  restartPolicy: z.enum(["", "Always", "OnFailure", "Never", "ExitCode"]).optional(),
  template: z.strictObject({
    metadata: z
      .strictObject({
        name: z.string().optional(),
        namespace: z.string().optional(),
        labels: labelMap(""),
        annotations: textMap(""),
      })
      .optional(),
    spec: coreType<PodSpec>("PodSpec").refine(({ containers }) => containers.length > 0, {
      path: ["containers"],
      message: "must not be empty",
    }),
  }),
});

const cleanPodPolicy = z.enum(["", "All", "Running", "None"]).optional();

const runPolicy = z.strictObject({
  cleanPodPolicy,
  ttlSecondsAfterFinished: int32(0).optional(),
  activeDeadlineSeconds: int64(1).optional(),
  backoffLimit: int32(0).optional(),
  suspend: z.boolean().optional(),
  managedBy: z.string().optional(),
  schedulingPolicy: z
    .strictObject({
      minAvailable: int32(0).optional(),
      queue: z.string().optional(),
      minResources: z.record(z.string(), quantity).optional(),
      priorityClass: z.string().optional(),
      scheduleTimeoutSeconds: int32(0).optional(),
    })
    .optional(),
});

const mpiFields = {
  slotsPerWorker: int32(1, 10_000).optional(),
  runPolicy: runPolicy.optional(),
  mpiReplicaSpecs: z.strictObject({ Launcher: replicaSpec, Worker: replicaSpec.optional() }),
};

export const mpiJobV2Spec = z.strictObject({
  ...mpiFields,
  runLauncherAsWorker: z.boolean().optional(),
  sshAuthMountPath: z.string().optional(),
  launcherCreationPolicy: z.enum(["AtStartup", "WaitForWorkersReady"]).optional(),
  mpiImplementation: z.enum(["OpenMPI", "Intel", "MPICH"]).optional(),
});

export const mpiJobV1Spec = z.strictObject({
  ...mpiFields,
  cleanPodPolicy,
  mainContainer: z.string().optional(),
});

const elasticPolicy = z.strictObject({
  minReplicas: int32(1).optional(),
  maxReplicas: int32(1).optional(),
  rdzvBackend: z.string().optional(),
  rdzvPort: int32(1, 65_535).optional(),
  rdzvHost: z.string().optional(),
  rdzvId: z.string().optional(),
  rdzvConf: z.array(z.strictObject({ key: z.string(), value: z.string() })).optional(),
  standalone: z.boolean().optional(),
  nProcPerNode: int32(1).optional(),
  maxRestarts: int32(0).optional(),
  metrics: z.array(z.unknown()).optional(),
});

export const pyTorchJobSpec = z.strictObject({
  runPolicy: runPolicy.optional(),
  elasticPolicy: elasticPolicy.optional(),
  nprocPerNode: z.string().optional(),
  pytorchReplicaSpecs: z.strictObject({ Master: replicaSpec.optional(), Worker: replicaSpec.optional() }),
});

export type ReplicaSpec = z.output<typeof replicaSpec>;
export type RunPolicy = z.output<typeof runPolicy>;
export type ElasticPolicy = z.output<typeof elasticPolicy>;
export type MpiJobSpec = z.output<typeof mpiJobV2Spec> & z.output<typeof mpiJobV1Spec>;
export type PyTorchJobSpec = z.output<typeof pyTorchJobSpec>;
