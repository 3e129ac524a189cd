import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { configMaps, namespaces, pods, secrets, services, statefulSets } from "../../src/kube/resources.ts";
import { run } from "../../src/sandbox/commands.ts";
import { withFileLock } from "../../src/sandbox/store.ts";
import { client, kubectl, sandbox } from "./site.ts";
import { images } from "./specs.ts";
import { until } from "./until.ts";

/** The StatefulSet of the one real Infinispan server that all tests share. It looks like a Helm release. */
const metadata = { name: "server", namespace: "infinispan" };
const folder = dirname(sandbox.kubeconfig);

/** The password has each character that a URL, a form, a properties file or a shell could misread. */
export const login = { username: "developer", password: "p@ss+w:rd%2F&/=?;*x" };
export const host = "server.infinispan.svc.kube.local";
export const identities = [
  "user create monitor -p metrics-only --users-file metrics-users.properties --groups-file metrics-groups.properties",
  "user create reader -p read-only -g observer",
  `user create ${login.username} -p "${login.password}" -g application,admin`,
  "credentials add keystore -c store-secret -p secret",
].join("\n");

const storePassword = "store-secret";

/** The server has TLS on 11222, like a Helm release, and plain HTTP on 11223, like an operator's admin port. */
const infinispan = `<infinispan>
  <jgroups>
    <stack name="alone" extends="tcp"><LOCAL_PING stack.combine="REPLACE" stack.position="MPING"/></stack>
  </jgroups>
  <cache-container name="default">
    <transport cluster="server" stack="alone"/><security><authorization/></security>
    <local-cache-configuration name="text"><encoding media-type="text/plain"/></local-cache-configuration>
  </cache-container>
  <server xmlns="urn:infinispan:server:15.2">
    <interfaces><interface name="public"><inet-address value="0.0.0.0"/></interface></interfaces>
    <socket-bindings default-interface="public" port-offset="0">
      <socket-binding name="default" port="11222"/><socket-binding name="admin" port="11223"/>
    </socket-bindings>
    <security><security-realms>
      <security-realm name="default">
        <server-identities>
          <ssl><keystore path="/etc/encrypt/endpoint/keystore.p12" password="${storePassword}"/></ssl>
        </server-identities>
        <properties-realm/>
      </security-realm>
      <security-realm name="admin"><properties-realm/></security-realm>
    </security-realms></security>
    <endpoints>
      <endpoint socket-binding="default" security-realm="default"/>
      <endpoint socket-binding="admin" security-realm="admin">
        <rest-connector><authentication mechanisms="BASIC"/></rest-connector>
      </endpoint>
    </endpoints>
  </server>
</infinispan>`;

const log4j =
  '<Configuration><Appenders><Console name="out"/></Appenders><Loggers><Root level="INFO"><AppenderRef ref="out"/></Root></Loggers></Configuration>';

/** The files of the server's certificate, in base64. */
export function certificate(...names) {
  return Object.fromEntries(
    names.map((name) => [name, readFileSync(join(folder, `server-${name}`), "base64")]),
  );
}

async function makeCertificate() {
  const openssl = (line) =>
    run(join(sandbox.kubectlFolder, "../bin/openssl"), line.split(" "), { cwd: folder });
  await openssl(
    `req -x509 -newkey rsa:2048 -nodes -subj /CN=server -addext subjectAltName=DNS:${host} -keyout server-tls.key -out server-tls.crt`,
  );
  await openssl(
    `pkcs12 -export -inkey server-tls.key -in server-tls.crt -out server-keystore.p12 -passout pass:${storePassword}`,
  );
}

/** A StatefulSet with the labels, names and volumes that Infinispan's Helm chart gives one. */
export function helmStatefulSet(name, server, isSecure) {
  const labels = { clusterName: name, app: "infinispan-pod" };
  const volumes = [
    { name: "identities-volume", secret: { secretName: `${name}-generated-secret` } },
    ...(isSecure ? [{ name: "encrypt-volume", secret: { secretName: `${name}-tls` } }] : []),
  ];
  const probe = {
    path: "rest/v2/container/health/status",
    port: isSecure ? 11222 : 11223,
    scheme: isSecure ? "HTTPS" : "HTTP",
    host: server.address,
  };
  const readinessProbe = {
    httpGet: probe,
    periodSeconds: server.address ? 2 : 5,
    timeoutSeconds: 30,
    failureThreshold: 100,
  };
  const container = { name: "infinispan", image: images.infinispan, readinessProbe, ...server.container };
  return {
    metadata: {
      labels: {
        clusterName: name,
        "helm.sh/chart": "infinispan-0.8.0",
        "app.kubernetes.io/managed-by": "Helm",
      },
      annotations: { "meta.helm.sh/release-name": `${name}-release` },
    },
    spec: {
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          terminationGracePeriodSeconds: 0,
          containers: [container],
          volumes: [...volumes, ...(server.volumes ?? [])],
        },
      },
    },
  };
}

async function create() {
  await makeCertificate();
  const add = (kind, name, fields) =>
    client.apply(kind, { ...fields, metadata: { ...fields.metadata, ...metadata, name } });
  await client.apply(namespaces, { metadata: { name: metadata.namespace } });
  await add(secrets, "server-tls", { data: certificate("tls.crt", "tls.key", "keystore.p12") });
  await add(secrets, "server-generated-secret", {
    stringData: { username: "monitor", password: "metrics-only", "identities-batch": identities },
  });
  await add(configMaps, "server", {
    data: { "infinispan.xml": infinispan, "log4j2.xml": log4j },
  });
  const ports = [11222, 11223].map((port) => ({ port, name: `port-${port}` }));
  await add(services, "server", {
    spec: { ports, selector: { clusterName: "server", app: "infinispan-pod" } },
  });
  const mounts = {
    "config-volume": "/etc/config",
    "identities-volume": "/etc/security",
    "encrypt-volume": "/etc/encrypt/endpoint",
  };
  const container = {
    args: ["--server-config=/etc/config/infinispan.xml", "--logging-config=/etc/config/log4j2.xml"],
    env: [{ name: "IDENTITIES_BATCH", value: "/etc/security/identities-batch" }],
    volumeMounts: Object.entries(mounts).map(([name, mountPath]) => ({ name, mountPath })),
  };
  await add(
    statefulSets,
    "server",
    helmStatefulSet(
      "server",
      { container, volumes: [{ name: "config-volume", configMap: { name: "server" } }] },
      true,
    ),
  );
}

/** Starts the shared server unless it exists. Resolves with its pod's address once it is ready. */
export async function startServer() {
  await withFileLock(
    join(folder, "server.lock"),
    async () => (await client.get(statefulSets, metadata)) ?? create(),
  );
  await until(async () => (await client.get(statefulSets, metadata)).status.readyReplicas, 170);
  return (await client.get(pods, { ...metadata, name: "server-0" })).status.podIP;
}

/** Asks the shared server by REST, without the CLI. Resolves with the body, or with the status line of a failure. */
export async function restRequest(path, method = "GET") {
  const authorization = Buffer.from(`${login.username}:${login.password}`).toString("base64");
  const request = `${method} /rest/v2/${path} HTTP/1.1\r\nHost: server\r\nConnection: close\r\nAuthorization: Basic ${authorization}\r\n\r\n`;
  const line = 'exec 3<>/dev/tcp/127.0.0.1/11223; printf %s "$0" >&3; cat <&3';
  const { stdout } = await kubectl(metadata.namespace, "exec", "server-0", "--", "bash", "-c", line, request);
  return / 200 /.test(stdout) ? stdout.split("\r\n\r\n")[1] : stdout.split("\r\n")[0];
}
