/** Loads a command only when it runs, so that none pays for another's libraries. */
export function lazy<Module, Args extends unknown[]>(
  load: () => Promise<Module>,
  pick: (module: Module) => (...args: Args) => void | Promise<void>,
): (...args: Args) => Promise<void> {
  return async (...args) => pick(await load())(...args);
}
