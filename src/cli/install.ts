import type { ControllerName } from "../api/controllers.ts";
import { crds, installCrds } from "../install/crds.ts";
import { execPolicy } from "../install/policy.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { InputError } from "./failure.ts";
import { type Format, serializeAll } from "./serialize.ts";
import { print } from "./terminal.ts";

interface Flags extends ConnectionFlags {
  controllers: ControllerName[];
  crdsOnly?: boolean;
  dryRun?: boolean;
  takeOver?: boolean;
  output: Format;
}

export async function install(flags: Flags): Promise<void> {
  if (!flags.crdsOnly)
    throw new InputError("only the CRDs can be installed: add --crds-only, then start `muster operator`");
  const guards = flags.controllers.includes("call") ? execPolicy : [];
  if (flags.dryRun) return print(serializeAll([...guards, ...crds(flags.controllers)], flags.output));
  for (const name of await installCrds(connect(flags).client, flags))
    print(`customresourcedefinition/${name} installed`);
  for (const { kind, metadata } of guards) print(`${kind?.toLowerCase()}/${metadata.name} installed`);
}
