/** Imports a command's module only when the command runs, so that no command loads another's libraries. */
export function lazy<Module, Args extends unknown[]>(
  load: () => Promise<Module>,
  pick: (module: Module) => (...args: Args) => void | Promise<void>,
): (...args: Args) => Promise<void> {
  return async (...args) => pick(await load())(...args);
}
