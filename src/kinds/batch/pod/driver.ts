import connection from "./connection.sh";
import main from "./main.sh";
import output from "./output.sh";
import session from "./session.sh";

const files: Record<string, string> = { connection, output, session };

/** The scripts as one argument of a container's command, in which Kubernetes turns `$$` into `$`. */
export const driver = main
  .replace(/^source (\w+)\.sh$/gm, (_line, name: string) => files[name] ?? "")
  .replace(/^ *#.*\n/gm, "")
  .replaceAll("$", () => "$$");
