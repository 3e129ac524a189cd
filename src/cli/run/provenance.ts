import { fstatSync, realpathSync } from "node:fs";
import type { RunFlags } from "../../commands.ts";
import { type CommandLine, encodeCommand } from "../../controller/command-line.ts";
import type { Provenance } from "../../controller/provenance.ts";
import { pause } from "../../kube/backoff.ts";
import type { Client } from "../../kube/client.ts";
import { resource } from "../../kube/resources.ts";

/** What the CLI notes on the work that it creates. */

const reviews = resource("authentication.k8s.io/v1", "SelfSubjectReview");

/** How long work that is ready to be created waits for the name of its user. */
const patienceMs = 1000;

/** These flags say how one machine reaches the cluster, and may point to credentials. */
const connectionOption = /^--(kubeconfig|context|sandbox|namespace)(=|$)/;

/** A folder or a file may have been deleted while it was open. */
function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

async function findUser(client: Client): Promise<string | undefined> {
  const review = await client.create(reviews, { metadata: {} as never }).catch(() => undefined);
  return (review as { status?: { userInfo?: { username?: string } } } | undefined)?.status?.userInfo
    ?.username;
}

/** Where standard input came from, if the command has read it. Only Linux shows the path of an open file. */
function findStdin({ name, options, operands }: CommandLine, { input }: RunFlags): string | undefined {
  const isNamed =
    options.some((option) => /^--(script|file|pre)=-$/.test(option)) ||
    (name === "run" && operands.includes("-")) ||
    (name === "sbatch" &&
      (operands[0] ?? "-") === "-" &&
      !options.some((each) => each.startsWith("--wrap=")));
  if (!isNamed && (!input || input.kind === "unsent")) return undefined;
  return orNothing(() => (fstatSync(0).isFile() ? realpathSync("/proc/self/fd/0") : undefined)) ?? "-";
}

/**
 * Begins to ask the API server who the user is, beside the requests that check the work. Returns a function that gives
 * the provenance when the work is about to be created.
 */
export function beginProvenance(client: Client, flags: RunFlags): () => Promise<Provenance> {
  const user = findUser(client);
  const { commandLine: line } = flags;
  const known = line && {
    command: encodeCommand({ ...line, options: line.options.filter((each) => !connectionOption.test(each)) }),
    directory: orNothing(() => process.cwd()),
    stdin: findStdin(line, flags),
  };
  let timeUp: Promise<undefined> | undefined;
  return async () => {
    timeUp ??= pause(patienceMs).then(() => undefined);
    return { ...known, submitter: await Promise.race([user, timeUp]) };
  };
}
