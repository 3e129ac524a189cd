import { decodeCommand, formatCommand } from "../../../controller/command-line.ts";
import { provenanceOf } from "../../../controller/provenance.ts";
import { digestOfValue } from "../../../transfer/digest.ts";
import { mainIndex } from "../../api/container.ts";
import type { StoredMiniCluster } from "../../api/minicluster.ts";
import type { RunRecord } from "../../api/record.ts";
import type { Spec } from "../../api/spec.ts";
import { leadOf, mainContainerStatus, type Rank } from "./ranks.ts";

/** An image's name without its tag or digest, and without the parts that Docker Hub's names may leave out. */
function repositoryOf(image: string): string {
  return image.replace(/(:[^/@]*)?(@.*)?$/, "").replace(/^((index\.)?docker\.io\/)?(library\/)?/, "");
}

/**
 * What a container's `imageID` says. A node names an image that it has pulled by its repository and digest. For one that
 * was loaded into it, it gives a digest that no registry knows.
 */
function imageFields(image: string, imageId = ""): RunRecord {
  const [, repository, imageDigest] = /^(?:[\w-]+:\/\/)?(?:(.+)@)?(sha\d+:[0-9a-f]+)$/.exec(imageId) ?? [];
  if (!imageDigest) return {};
  const canBePulled = !!repository && repositoryOf(repository) === repositoryOf(image);
  return { imageDigest, pinnedImage: canBePulled ? `${image.split("@")[0]}@${imageDigest}` : undefined };
}

/** It is unset if there are no inputs, and until every one of them has arrived. */
export function inputsDigestOf(cluster: StoredMiniCluster, spec: Spec): string | undefined {
  const { uploadDigest, stdinDigest } = provenanceOf(cluster);
  if ((spec.transfer?.upload && !uploadDigest) || (spec.stdin === "file" && !stdinDigest)) return undefined;
  const { rawScript, script } = spec.containers[mainIndex(spec.containers)]?.commands ?? {};
  const files = Object.entries(spec.files ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  const inputs = [uploadDigest, rawScript ?? script, stdinDigest, files.length > 0 ? files : undefined];
  return inputs.some(Boolean) ? digestOfValue(inputs) : undefined;
}

/** What was run. The image is that of the latest lead which has one, and stays when the pods have gone. */
export function recordOf(cluster: StoredMiniCluster, spec: Spec | undefined, ranks: Rank[]): RunRecord {
  const { submitter, command, directory } = provenanceOf(cluster);
  const line = decodeCommand(command);
  const image = spec?.containers[mainIndex(spec.containers)]?.image;
  const lead = leadOf(ranks);
  return {
    ...cluster.status?.record,
    ...(image && { image, ...imageFields(image, lead && mainContainerStatus(lead.pod)?.imageID) }),
    ...(spec && { inputsDigest: inputsDigestOf(cluster, spec) }),
    submitter,
    command: line && formatCommand(line),
    directory,
  };
}
