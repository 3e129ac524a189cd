import { crds, installCrds } from "../install/crds.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { InputError } from "./failure.ts";
import { type Format, serializeAll } from "./serialize.ts";
import { print } from "./terminal.ts";

interface Flags extends ConnectionFlags {
  crdsOnly?: boolean;
  dryRun?: boolean;
  takeOver?: boolean;
  output: Format;
}

export async function install(flags: Flags): Promise<void> {
  if (!flags.crdsOnly)
    throw new InputError("only the CRDs can be installed: add --crds-only, then start `muster operator`");
  if (flags.dryRun) return print(serializeAll(crds(), flags.output));
  for (const name of await installCrds(connect(flags).client, flags))
    print(`customresourcedefinition/${name} installed`);
}
