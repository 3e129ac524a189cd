import { readFileSync } from "node:fs";

/** What the public manifests leave for `envsubst` to fill in, by a pattern for the placeholder's name. */
const placeholders = [
  [/^(NUM_|M(IN|AX)_NODES$|TOTAL_GPUS$|WORLD_SIZE$|OMP_NUM_THREADS$)|_PER_(NODE|WORKER)$/, "2"],
  [/^(MEMORY|HUGEPAGES_2MI)$/, "512Mi"],
  [/^REGISTRY$/, "example.com"],
  [/^DOLLAR$/, "$"],
  [/^(TAG|FI_\w+|NCCL_DEBUG|MASTER_PORT|OMPI_MCA_verbose)$/, "1"],
  [/^(\w*IMAGE\w*|\w+_NAME|INSTANCE_TYPE|DATA_DIR|HF_TOKEN|ext)$/, "sample"],
];

/** The text of one of the corpus's Kubeflow manifests, with its placeholders filled. Some leave the number of GPUs blank. */
export function filledManifest(path) {
  return readFileSync(path, "utf8")
    .replace(/(?<=nvidia\.com\/gpu:) *$/gm, " 8")
    .replace(
      /\$\{(\w+)\}|\$(\w+)|\{(TAG)\}/g,
      (text, ...names) => placeholders.find(([pattern]) => pattern.test(names.find(Boolean)))?.[1] ?? text,
    );
}
