import { askAgent } from "../../../../../agent/control-socket.ts";
import { readText, writeAll } from "../../../../../agent/system/files.ts";
import { host, orNothing } from "../../../../../agent/system/host.ts";
import { exitWith, ownState } from "../../../../../agent/system/processes.ts";
import { compressHosts, expandHosts } from "../../../../../protocol/slurm/hostlist.ts";
import { UsageError } from "../../../../../protocol/slurm/options.ts";
import type { ControlAnswer, ControlRequest } from "../messages.ts";

/** A reader such as `head` may have gone. */
function print(lines: string[]): void {
  orNothing(() => writeAll(1, lines.map((line) => `${line}\n`).join("")));
}

function fail(message: string): never {
  writeAll(2, `${message}\n`);
  return host.exit(1);
}

function byNameAndNumber(a: string, b: string): number {
  const [first, second] = [a, b].map((name) => name.replace(/\d+/g, (digits) => digits.padStart(20, "0")));
  return Number(first! > second!) - Number(first! < second!);
}

function showHosts(entity: string, list = ownState().environment.SLURM_JOB_NODELIST ?? ""): void {
  try {
    const hosts = expandHosts(
      list.startsWith("/") ? (readText(list) ?? fail(`scontrol: error: cannot read ${list}`)) : list,
    );
    if (entity.startsWith("hostn")) return print(hosts);
    print([compressHosts(entity.startsWith("hostlists") ? hosts.toSorted(byNameAndNumber) : hosts)]);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    fail(`scontrol: error: ${error.message}\nInvalid hostlist: ${list}`);
  }
}

async function ask(socketPath: string, action: ControlRequest["action"], job?: string): Promise<string[]> {
  const request: ControlRequest = { type: "slurm-control", action, job: job?.replace(/^job(id)?=/i, "") };
  const answer = await (await askAgent<ControlAnswer>(socketPath, request))?.receive();
  if (!answer) exitWith(1, "the pod's agent does not answer");
  return answer.error ? fail(answer.error) : (answer.lines ?? []);
}

/** The part of `scontrol` that job scripts use on their own job. Its words may be cut short, as in Slurm. */
export async function scontrol(args: string[], socketPath: string): Promise<void> {
  const [command = "", ...rest] = args.filter((word) => !word.startsWith("-"));
  const [entity = "", value] = rest.length === 1 ? rest[0]!.split("=") : rest;
  const isShow = /^show?$/i.test(command);
  if (isShow && /^host[nl]/i.test(entity)) return showHosts(entity.toLowerCase(), value);
  if (isShow && /^j(o|ob|obs|obid)?$/i.test(entity)) {
    const lines = await ask(socketPath, "show", value);
    const isOneLine = args.some((word) => /^(-\w*o\w*|--one\w*)$/.test(word));
    return print(isOneLine ? [lines.join(" ")] : [lines.join("\n   "), ""]);
  }
  if (command === "requeue" && rest.length === 1) return void (await ask(socketPath, "requeue", rest[0]));
  exitWith(
    1,
    `a job has no \`scontrol ${args.join(" ")}\`; it has show hostnames, show hostlist, show job and requeue ID, and \`muster status\`, \`suspend\` and \`resume\` work from outside it`,
  );
}
