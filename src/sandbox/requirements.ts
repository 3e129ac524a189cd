import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { findProgram } from "./commands.ts";
import { type Host, SandboxError } from "./layout.ts";
import { readIfPresent } from "./processes.ts";
import { asRoot, isRoot } from "./user-namespace.ts";

export const condaPrograms = ["micromamba", "mamba", "conda"];

const spareIds = "1000000-1065535";
const useKind = "make a cluster with kind instead, then use `muster install --crds-only` and `muster run`";

function hasSubordinateIds(): boolean {
  const { username, uid } = userInfo();
  return ["/etc/subuid", "/etc/subgid"].every((file) =>
    readIfPresent(file)
      ?.split("\n")
      .some((line) => [username, String(uid)].includes(line.split(":")[0] ?? "")),
  );
}

/** What an ordinary user must do before they can be root in a user namespace, if anything. */
function userNamespaceRemedy(env: NodeJS.ProcessEnv): string | undefined {
  const fails = (...command: string[]): boolean =>
    spawnSync(command[0] ?? "", command.slice(1), { env }).status !== 0;
  // Ubuntu's AppArmor lets a user make the namespace but do nothing in it, so the probe also mounts.
  if (fails("unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "true"))
    return "this machine does not let you make one: ask its administrator to allow unprivileged user namespaces";
  const steps = [
    ...(findProgram(env, "newuidmap") ? [] : ["`sudo apt-get install uidmap`"]),
    ...(hasSubordinateIds()
      ? []
      : [`\`sudo usermod --add-subuids ${spareIds} --add-subgids ${spareIds} ${userInfo().username}\``]),
  ];
  if (steps.length > 0) return `that needs subordinate ids: run ${steps.join(" and ")}`;
  if (fails(...asRoot, "true"))
    return `\`${asRoot.join(" ")} true\` fails: it needs util-linux 2.38 or later`;
  return undefined;
}

/** Throws if this machine cannot run a sandbox. The error names everything that is missing. */
export function checkRequirements({ env, cache }: Host): void {
  const has = (...names: string[]): boolean => findProgram(env, ...names) !== undefined;
  const needs: [string, boolean][] = [
    ["Linux", process.platform === "linux"],
    ["apt", has("apt-get") && has("dpkg-deb")],
    ["util-linux", has("unshare") && has("nsenter") && has("flock")],
    ["micromamba (or mamba or conda)", has(...condaPrograms)],
  ];
  const missing = needs.filter(([, met]) => !met).map(([name]) => name);
  if (missing.length > 0) {
    throw new SandboxError(
      `the sandbox needs ${missing.join(", ")}, which this machine or user lacks; ${useKind}`,
    );
  }
  const remedy = isRoot ? undefined : userNamespaceRemedy(env);
  if (remedy) {
    throw new SandboxError(
      `without root the sandbox runs in a user namespace, and ${remedy}. Or run it as root, or ${useKind}`,
    );
  }
  if (/^\/(run|var\/lib|var\/log)\//.test(`${cache}/`)) {
    throw new SandboxError(`the sandbox hides ${cache} from itself; set MUSTER_CACHE to another folder`);
  }
}

/** Tells the user that limits are not enforced, and how to change that. */
export function noLimitsWarning(reason: string): string {
  const scope = `systemd-run ${isRoot ? "" : "--user "}--scope -p Delegate=yes`;
  const remedy = existsSync("/sys/fs/cgroup/cgroup.controllers")
    ? `To enforce them, take it down and put \`${scope}\` before the command that boots it.`
    : "Under cgroup v1, they need root and writable cgroups.";
  return `This sandbox does not enforce CPU and memory limits (${reason}). ${remedy}`;
}
