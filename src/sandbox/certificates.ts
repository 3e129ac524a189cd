import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run } from "./commands.ts";
import { addressPlans, machineAddresses } from "./network.ts";
import { controlPlaneOf, type Settings, separateNodesOf } from "./settings.ts";

/** Writes a CA, one certificate for all servers and one for all clients to the sandbox's folder. */
export async function makeCertificates(settings: Settings): Promise<void> {
  const { folder, programs, ipFamily } = settings;
  const issue = (name: string, subject: string, extensions: string[]): Promise<string> => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", `${name}.key`];
    const signer = name === "ca" ? [] : ["-CA", "ca.crt", "-CAkey", "ca.key"];
    const request = ["req", "-x509", "-config", "/dev/null", "-days", "365", "-subj", subject];
    const added = extensions.flatMap((extension) => ["-addext", extension]);
    return run(
      join(programs.bin, "openssl"),
      [...request, ...key, ...signer, ...added, "-out", `${name}.crt`],
      {
        cwd: folder,
      },
    );
  };
  const machines = [controlPlaneOf(settings), ...separateNodesOf(settings)];
  const addresses = [
    "127.0.0.1",
    addressPlans[ipFamily][0].apiService,
    ...machines.flatMap(({ index }) => machineAddresses(ipFamily, index)),
  ].map((address) => `IP:${address}`);
  const names = [...addresses, "DNS:localhost", "DNS:kubernetes.default.svc"].join(",");
  await issue("ca", "/CN=muster-sandbox", [
    "basicConstraints=critical,CA:TRUE",
    "keyUsage=critical,keyCertSign",
  ]);
  await issue("server", "/CN=sandbox", [`subjectAltName=${names}`, "extendedKeyUsage=serverAuth"]);
  await issue("admin", "/CN=admin/O=system:masters", ["extendedKeyUsage=clientAuth"]);
}

/** Writes an administrator's kubeconfig that needs no other file. */
export async function writeKubeconfig(folder: string, file: string, server: string): Promise<void> {
  const data = (name: string): Promise<string> => readFile(join(folder, name), "base64");
  const name = "muster-sandbox";
  const cluster = { server: `https://${server}`, "certificate-authority-data": await data("ca.crt") };
  const user = {
    "client-certificate-data": await data("admin.crt"),
    "client-key-data": await data("admin.key"),
  };
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  };
  await writeFile(join(folder, file), JSON.stringify(config, null, 2), { mode: 0o600 });
}
