import type { ContainerSpec } from "./container.ts";

/** The variables that a launcher gives each task. None of them has a value yet when `commands.script` is expanded. */
const taskVariable =
  /^(MUSTER_(TASKS?|LOCAL_TASK|ATTEMPT)|FLUX_(TASK_\w+|JOB_\w+)|PMI_(RANK|SIZE)|OMPI_COMM_WORLD_\w+|(LOCAL_)?RANK|WORLD_SIZE)$/;

/** The names that a shell text assigns, loops over or reads. This is no parser of bash, so it misses some. */
function namesSetIn(text: string): Set<string> {
  const places = text.matchAll(/(?:^|[\s;(])(?:(\w{1,80})\+?=|for +(\w{1,80}) |read +(?:-r +)?(\w{1,80}))/g);
  return new Set([...places].map(([, assigned, looped, read]) => assigned ?? looped ?? read ?? ""));
}

/** The first variable that `commands.script` uses unescaped, and that gets its value only once the script runs. */
export function variableLostIn({ commands = {}, environment, secrets }: ContainerSpec): string | undefined {
  const { script = "", init = "" } = commands;
  const setEarlier = new Set([...namesSetIn(init), ...Object.keys({ ...environment, ...secrets })]);
  const setInScript = namesSetIn(script);
  const used = [...script.matchAll(/\\.|\$\{?([A-Za-z_]\w*)/gs)].map(([, name = ""]) => name);
  // A search path that the script extends has its first value from the image.
  const isLate = (name: string): boolean =>
    taskVariable.test(name) || (setInScript.has(name) && !name.endsWith("PATH"));
  return used.find((name) => !setEarlier.has(name) && isLate(name));
}
