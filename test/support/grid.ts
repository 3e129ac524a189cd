import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { statefulSets } from "../../src/kinds/batch/controller/helm.ts";
import { configMaps, namespaces, pods, secrets, services } from "../../src/kube/resources.ts";
import { run } from "../../src/sandbox/commands.ts";
import { exclusively } from "../../src/sandbox/store.ts";
import { client, sandbox } from "./site.ts";
import { images } from "./specs.ts";
import { until } from "./until.ts";

/** The one real Infinispan server that the tests share: the release `grid`, in the namespace `grid`. */
const metadata = { name: "grid", namespace: "grid" };
const folder = dirname(sandbox.kubeconfig);

/** It has each character that a URL, a form, a properties file or a shell could misread. */
export const login = { username: "developer", password: "p@ss+w:rd%2F&/=?;*x" };
export const host = "grid.grid.svc.kube.local";
export const identities = [
  "user create monitor -p metrics-only --users-file metrics-users.properties --groups-file metrics-groups.properties",
  "user create reader -p read-only -g observer",
  `user create ${login.username} -p "${login.password}" -g application,admin`,
  "credentials add keystore -c store-secret -p secret",
].join("\n");

const storePassword = "store-secret";

/** TLS on 11222, as in a release, and plain HTTP on 11223, as the Infinispan operator's admin port has. */
const infinispan = `<infinispan>
  <jgroups>
    <stack name="alone" extends="tcp"><LOCAL_PING stack.combine="REPLACE" stack.position="MPING"/></stack>
  </jgroups>
  <cache-container name="default">
    <transport cluster="grid" stack="alone"/><security><authorization/></security>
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
    names.map((name) => [name, readFileSync(join(folder, `grid-${name}`), "base64")]),
  );
}

async function makeCertificate() {
  const openssl = (line) =>
    run(join(sandbox.kubectlFolder, "../bin/openssl"), line.split(" "), { cwd: folder });
  await openssl(
    `req -x509 -newkey rsa:2048 -nodes -subj /CN=grid -addext subjectAltName=DNS:${host} -keyout grid-tls.key -out grid-tls.crt`,
  );
  await openssl(
    `pkcs12 -export -inkey grid-tls.key -in grid-tls.crt -out grid-keystore.p12 -passout pass:${storePassword}`,
  );
}

/** A StatefulSet with the labels, names and volumes that Infinispan's Helm chart gives one. */
export function releaseShape(name, server, isSecure) {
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
  await add(secrets, "grid-tls", { data: certificate("tls.crt", "tls.key", "keystore.p12") });
  await add(secrets, "grid-generated-secret", {
    stringData: { username: "monitor", password: "metrics-only", "identities-batch": identities },
  });
  await add(configMaps, "grid", {
    data: { "infinispan.xml": infinispan, "log4j2.xml": log4j },
  });
  const ports = [11222, 11223].map((port) => ({ port, name: `port-${port}` }));
  await add(services, "grid", { spec: { ports, selector: { clusterName: "grid", app: "infinispan-pod" } } });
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
    "grid",
    releaseShape(
      "grid",
      { container, volumes: [{ name: "config-volume", configMap: { name: "grid" } }] },
      true,
    ),
  );
}

/** Starts the server, unless a test has. Resolves with its pod's address once it is ready. */
export async function gridAddress() {
  await exclusively(
    join(folder, "grid.lock"),
    async () => (await client.get(statefulSets, metadata)) ?? create(),
  );
  await until(async () => (await client.get(statefulSets, metadata)).status.readyReplicas, 170);
  return (await client.get(pods, { ...metadata, name: "grid-0" })).status.podIP;
}
