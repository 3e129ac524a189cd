import { fluxOf, usesView } from "../../api/flux.ts";
import type { Plan } from "../../plan/plan.ts";
import { secretMode } from "../../plan/security.ts";
import type { PodChanges } from "../runtime.ts";
import { certificateKey, certificateName } from "./certificate.ts";
import { initContainers } from "./init-containers.ts";

const mungeVolume = "muster-munge";
const secondsToSaveArchive = 120;

export function podChanges(plan: Plan): PodChanges {
  const { spec, main } = plan;
  const { container: view, mungeSecret } = fluxOf(spec);
  // A view is made of symbolic links into /opt/software, so it must be mounted at exactly that path.
  const software = { name: view.name, subPath: "software", mountPath: "/opt/software" };
  const munge = {
    name: mungeVolume,
    subPath: "munge.key",
    mountPath: "/etc/munge/munge.key",
    readOnly: true,
  };
  return {
    initContainers: initContainers(plan),
    volumes: [{ name: mungeVolume, secret: { secretName: mungeSecret, defaultMode: secretMode(plan) } }],
    mounts: (container) => [
      ...(usesView(spec) ? [software] : []),
      ...(container === main && mungeSecret ? [munge] : []),
    ],
    secretFile: { secretName: certificateName(plan), key: certificateKey },
    imagePullSecret: usesView(spec) ? view.imagePullSecret : undefined,
    shutdownSeconds: spec.archive?.path ? secondsToSaveArchive : undefined,
  };
}
