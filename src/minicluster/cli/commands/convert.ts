import { checkObject, checkTranslation, unknownFieldsOf } from "../../../manifests/check.ts";
import { type Manifest, parseSource } from "../../../manifests/documents.ts";
import { asWritten } from "../../../manifests/load.ts";
import { readSources } from "../../../manifests/sources.ts";
import { describeProblem, type Problem } from "../../../schema/rules.ts";
import { InputError } from "../../../terminal/errors.ts";
import { type Format, serialize, serializeAll } from "../../../terminal/serialize.ts";
import { print, printStderr } from "../../../terminal/terminal.ts";
import { formerFields } from "../../api/former-fields.ts";
import { miniClusters } from "../../api/minicluster.ts";
import { miniClusterChecker } from "../../checker.ts";
import { convertSpec, oldApiVersion, oldFields } from "../../convert/v1alpha1.ts";

type Fields = Record<string | number, unknown>;

/** What has become of one object. A job that is refused has become nothing. */
interface Converted {
  object?: object;
  errors: Problem[];
  warnings?: Problem[];
}

/** Converts a `v1alpha1` MiniCluster in place. */
function convertCluster(object: Fields, manifest: Manifest): Converted {
  const notes: Problem[] = [];
  const note = (path: Problem["path"], message: string): void => void notes.push({ path, message });
  object.apiVersion = miniClusters.apiVersion;
  if (typeof object.spec === "object") convertSpec(object.spec as Fields, note);
  for (const path of unknownFieldsOf(miniClusterChecker, object.spec)) {
    const field = String(path.at(-1));
    delete path.slice(0, -1).reduce((node, step) => node[step] as Fields, object)[field];
    const advice = new Map(Object.entries({ ...formerFields, ...oldFields })).get(field);
    note(path, `has no equivalent, and is left out${advice ? `; ${advice}` : ""}`);
  }
  const { errors, warnings = [] } = checkObject(miniClusterChecker, object, manifest);
  return { object, errors, warnings: [...notes, ...warnings] };
}

function convertObject(manifest: Manifest): Converted {
  const object = asWritten(manifest.value);
  if (!object) throw new InputError(`${manifest.placeOf([])}: is not a Kubernetes object`);
  if (object.apiVersion === oldApiVersion && object.kind === miniClusters.kind)
    return convertCluster(object, manifest);
  const translation = miniClusterChecker.translate?.(object, manifest);
  if (translation)
    return { object: translation.object, ...checkTranslation(miniClusterChecker, translation, manifest) };
  printStderr(`${manifest.placeOf([])}: needs no conversion`);
  return { object, errors: [] };
}

/** Prints the files' objects, with each that can become a `v1alpha2` MiniCluster as one. No file is changed. */
export async function convert(paths: string[], { output }: { output: Format }): Promise<void> {
  const results: Converted[] = [];
  for (const source of await readSources(paths)) {
    const { manifests, diagnostics } = parseSource(source);
    for (const { place, severity, message } of diagnostics) printStderr(`${place}: ${severity}: ${message}`);
    if (diagnostics.some(({ severity }) => severity === "error"))
      throw new InputError(`${source.name} cannot be read`);
    for (const manifest of manifests) {
      const result = convertObject(manifest);
      const say = (severity: string, problem: Problem): void =>
        printStderr(`${manifest.placeOf(problem.path)}: ${severity}: ${describeProblem(problem)}`);
      for (const problem of result.warnings ?? []) say("warning", problem);
      for (const problem of result.errors) say("error", problem);
      results.push(result);
    }
  }
  const objects = results.flatMap(({ object }) => object ?? []);
  if (objects.length < results.length)
    throw new InputError("nothing is printed until those errors are mended");
  if (objects.length === 0) throw new InputError(`${paths.join(", ")}: holds no object`);
  print(objects.length === 1 ? serialize(objects[0], output) : serializeAll(objects, output));
  if (results.some(({ errors }) => errors.length > 0))
    throw new InputError("the result is printed, but is not valid until those errors are mended");
}
