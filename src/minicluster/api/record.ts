import * as z from "zod";
import { text } from "../../schema/fields.ts";

export const record = z.object({
  image: text("The main container's image, as the spec names it."),
  imageDigest: text("The digest of the image that the lead's node ran, such as `sha256:9f2c…`."),
  pinnedImage: text("The image with that digest, if the node pulled it from a registry."),
  inputsDigest: text(
    "One digest of the upload, the script, `files`, and a file that was given as standard input.",
  ),
  submitter: text("The user that the CLI ran as. It is copied from an annotation, so it is no proof."),
  command: text("The command line, quoted for a shell, without the values of variables."),
  directory: text("The folder in which that command was run."),
});

export type RunRecord = z.output<typeof record>;
