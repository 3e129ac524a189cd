import { checkObject, unknownFieldsOf } from "../../../manifests/check.ts";
import { type Manifest, parseSource } from "../../../manifests/documents.ts";
import { asWritten } from "../../../manifests/load.ts";
import { readSources } from "../../../manifests/sources.ts";
import { describeProblem, type Problem } from "../../../schema/rules.ts";
import { InputError } from "../../../terminal/errors.ts";
import { type Format, serialize, serializeAll } from "../../../terminal/serialize.ts";
import { print, printStderr } from "../../../terminal/terminal.ts";
import { formerFields } from "../../api/former-fields.ts";
import { miniClusters } from "../../api/minicluster.ts";
import { convertSpec, oldApiVersion, oldFields } from "../../api/v1alpha1.ts";
import { miniClusterChecker } from "../../checker.ts";

type Fields = Record<string | number, unknown>;

/** Converts one MiniCluster in place, and prints what it could not carry over. Returns the number of errors. */
function convertCluster(object: Fields, manifest: Manifest): number {
  const say = (severity: string, problem: Problem): void =>
    printStderr(`${manifest.placeOf(problem.path)}: ${severity}: ${describeProblem(problem)}`);
  const note = (path: Problem["path"], message: string): void => say("warning", { path, message });
  object.apiVersion = miniClusters.apiVersion;
  if (typeof object.spec === "object") convertSpec(object.spec as Fields, note);
  for (const path of unknownFieldsOf(miniClusterChecker, object.spec)) {
    const field = String(path.at(-1));
    delete path.slice(0, -1).reduce((node, step) => node[step] as Fields, object)[field];
    const advice = new Map(Object.entries({ ...formerFields, ...oldFields })).get(field);
    note(path, `has no equivalent, and is left out${advice ? `; ${advice}` : ""}`);
  }
  const { errors, warnings = [] } = checkObject(miniClusterChecker, object, manifest);
  for (const problem of warnings) say("warning", problem);
  for (const problem of errors) say("error", problem);
  return errors.length;
}

/** Prints the files' objects, with each `v1alpha1` MiniCluster as `v1alpha2`. No file is changed. */
export async function convert(paths: string[], { output }: { output: Format }): Promise<void> {
  const objects: object[] = [];
  let errors = 0;
  for (const source of await readSources(paths)) {
    const { manifests, diagnostics } = parseSource(source);
    for (const { place, severity, message } of diagnostics) printStderr(`${place}: ${severity}: ${message}`);
    if (diagnostics.some(({ severity }) => severity === "error"))
      throw new InputError(`${source.name} cannot be read`);
    for (const manifest of manifests) {
      const object = asWritten(manifest.value);
      if (!object) throw new InputError(`${manifest.placeOf([])}: is not a Kubernetes object`);
      if (object.apiVersion === oldApiVersion && object.kind === miniClusters.kind)
        errors += convertCluster(object, manifest);
      else printStderr(`${manifest.placeOf([])}: needs no conversion`);
      objects.push(object);
    }
  }
  if (objects.length === 0) throw new InputError(`${paths.join(", ")}: holds no object`);
  print(objects.length === 1 ? serialize(objects[0], output) : serializeAll(objects, output));
  if (errors > 0)
    throw new InputError("the result is printed, but is not valid until those errors are mended");
}
