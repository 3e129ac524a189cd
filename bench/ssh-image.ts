import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { unpack, withDependencies } from "../src/sandbox/debian.ts";
import { buildLayer, type Image } from "../src/sandbox/images/archive.ts";
import { basePackages } from "../src/sandbox/images/base.ts";
import { extraImage } from "../src/sandbox/images/extras.ts";
import type { ExtraImageName, Host } from "../src/sandbox/layout.ts";

export function sshImageNameOf(base: ExtraImageName): string {
  return `localhost/muster/${base}-ssh:dev`;
}

const packages = ["openssh-server", "openssh-client"];

/** The settings that MPI Operator asks of an image. Its Secret's key also serves as the host's. */
function files(env: string[]): Record<string, string> {
  return {
    "etc/passwd": "root:x:0:0::/root:/bin/bash\nsshd:x:100:65534::/run/sshd:/bin/false\n",
    "etc/ssh/ssh_config": "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\n",
    "etc/ssh/sshd_config": `HostKey /root/.ssh/id_rsa\nStrictModes no\nSubsystem sftp internal-sftp\nSetEnv ${env.join(" ")}\n`,
  };
}

/** One of the sandbox's images, with the SSH server and client that MPI Operator needs. */
export async function sshImage(host: Host, name: ExtraImageName): Promise<Image> {
  const base = await extraImage(host, name);
  const settings = files(base.env ?? []);
  const layer = await buildLayer(host, "ssh", [packages, settings], async (root) => {
    const present = await withDependencies(host, basePackages);
    const wanted = await withDependencies(host, packages);
    await unpack(
      host,
      root,
      wanted.filter((each) => !present.includes(each)),
    );
    for (const folder of ["etc/ssh", "run/sshd"]) await mkdir(join(root, folder), { recursive: true });
    for (const [path, text] of Object.entries(settings)) await writeFile(join(root, path), text);
  });
  return { ...base, name: sshImageNameOf(name), layers: [...base.layers, layer] };
}
