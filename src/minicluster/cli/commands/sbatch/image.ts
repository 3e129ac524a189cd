import { UsageError } from "../../../../protocol/slurm/options.ts";
import { InputError } from "../../../../terminal/errors.ts";
import type { Settings, Variables } from "./settings.ts";

/** Reads an image's name as Kubernetes, Shifter (`docker:NAME`) or Pyxis (`REGISTRY#PATH:TAG`) writes it. */
function parseImage(text: string): string {
  if (/\.(sqsh|squashfs|sif|simg)$|^[./~]/.test(text))
    throw new UsageError(
      `${text} is a file, and a cluster pulls its images; name one in a registry with --image`,
    );
  // Docker Hub's own image `docker` has tags that start with a digit.
  const name = text.replace(/^docker:(\/\/|(?=[a-z].*[/:]))/, "").replace(/^(?:[^@/#]+@)?([^#]+)#/, "$1/");
  if (/^\w[\w.:/@-]*$/.test(name)) return name;
  throw new UsageError(`"${text}" is not the name of an image`);
}

export function imageOf(settings: Settings, variables: Variables): string {
  const option = settings.last("image", "container-image");
  const isOverridden = settings.last("image")?.source === "command line";
  if (!isOverridden && option?.name === "container-image")
    return settings.read("container-image", parseImage)!;
  const image = settings.read("image", parseImage) ?? variables.MUSTER_IMAGE;
  if (!image) throw new InputError("name the container image with --image, or set MUSTER_IMAGE");
  return image;
}
