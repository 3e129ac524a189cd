import answers from "./answers.sh";
import backups from "./backups.sh";
import connection from "./connection.sh";
import main from "./main.sh";
import output from "./output.sh";
import rest from "./rest.sh";
import script from "./script.sh";
import session from "./session.sh";

const files: Record<string, string> = { answers, backups, connection, output, rest, script, session };

/**
 * The Batch container's script: main.sh with the files that it sources inlined, and without comments. Each
 * `$` is doubled, because Kubernetes turns `$$` into `$` in a container's command.
 */
export const containerScript = main
  .replace(/^source (\w+)\.sh$/gm, (_line, name: string) => files[name] ?? "")
  .replace(/^ *#.*\n/gm, "")
  .replaceAll("$", () => "$$");
