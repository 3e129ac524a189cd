import { existsSync } from "node:fs";
import { mkdir, readdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { awaitAll } from "../controller/await-all.ts";
import { installConda } from "./conda.ts";
import { unpack, withDependencies } from "./debian.ts";
import type { Host } from "./layout.ts";
import { cached } from "./store.ts";

/** Where the cluster's programs are. */
export interface Programs {
  /** The folder of the Kubernetes, etcd, CoreDNS and OpenSSL binaries. */
  bin: string;
  /** A folder that holds kubectl and nothing else, for users' `PATH`. */
  kubectlFolder: string;
  cniPlugins: string;
  /** The environment in which containerd, runc, `ip` and iptables run. */
  nodeEnv: Record<string, string>;
}

const nodePackages = ["containerd", "runc", "containernetworking-plugins", "iptables", "iproute2"];

const iptablesCommands = ["iptables", "ip6tables"].flatMap((name) => [
  name,
  `${name}-save`,
  `${name}-restore`,
]);

export async function installPrograms(host: Host): Promise<Programs> {
  const version = host.kubernetesVersion;
  const kubernetes = [`kubernetes-server=${version}`, `kubernetes-client=${version}`];
  const packages = [...kubernetes, "etcd", "coredns", "openssl"];
  const [conda, debian] = await awaitAll([
    cached(host, "kubernetes", packages, async (folder) => {
      host.progress(`Installing Kubernetes ${version}, etcd and CoreDNS from conda-forge`);
      await installConda(host, folder, packages);
      await mkdir(join(folder, "client"));
      await symlink("../bin/kubectl", join(folder, "client/kubectl"));
    }),
    cached(host, "node", [nodePackages, iptablesCommands], async (folder) => {
      host.progress("Unpacking containerd, runc and the network plugins");
      // The node's programs use the host's own C library and base tools, so those are not unpacked.
      const present = await withDependencies(host, ["libc6", "dpkg"]);
      const needed = (await withDependencies(host, nodePackages)).filter((name) => !present.includes(name));
      await unpack(host, folder, needed);
      for (const tool of iptablesCommands) {
        await symlink("xtables-nft-multi", join(folder, "usr/sbin", tool));
      }
    }),
  ]);
  const triplet = (await readdir(join(debian, "usr/lib"))).find((name) => name.includes("-linux-"));
  const libraries = join(debian, "usr/lib", triplet ?? "");
  return {
    bin: join(conda, "bin"),
    kubectlFolder: join(conda, "client"),
    cniPlugins: [join(debian, "usr/libexec/cni")].find(existsSync) ?? join(debian, "usr/lib/cni"),
    nodeEnv: {
      PATH: `${debian}/usr/sbin:${debian}/usr/bin:/usr/sbin:/usr/bin:/sbin:/bin`,
      LD_LIBRARY_PATH: libraries,
      XTABLES_LIBDIR: join(libraries, "xtables"),
    },
  };
}
