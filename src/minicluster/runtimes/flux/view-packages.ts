import { usesView } from "../../api/flux.ts";
import type { Plan } from "../../plan/plan.ts";

/**
 * The file that gives every Python in the pod the view's packages, after its own. A folder on `PYTHONPATH` would come
 * before the image's packages, so the view's PyYAML or setuptools would replace those that the work was built with.
 * Python imports only the first `sitecustomize` that it finds, so this one then runs the image's.
 */
export function viewPackagesFile({ spec, sharedPath }: Plan): Record<string, string> {
  if (!usesView(spec)) return {};
  const lines = [
    "import glob, importlib.machinery, importlib.util, os, sys",
    "others = [path for path in sys.path if path != os.path.dirname(__file__)]",
    `sys.path += sorted(glob.glob(glob.escape(${JSON.stringify(sharedPath)}) + "/view/lib/python3*/site-packages"))[-1:]`,
    'spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)',
    "if spec and spec.loader: spec.loader.exec_module(importlib.util.module_from_spec(spec))",
  ];
  return { "sitecustomize.py": `${lines.join("\n")}\n` };
}
