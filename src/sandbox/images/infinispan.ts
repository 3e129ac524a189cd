import { existsSync } from "node:fs";
import { mkdir, readdir, symlink, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { awaitAll } from "../../controller/await-all.ts";
import { messageOf } from "../../kube/errors.ts";
import { findProgram, run } from "../commands.ts";
import { installConda } from "../conda.ts";
import { unpack, withDependencies } from "../debian.ts";
import { type Host, images, SandboxError } from "../layout.ts";
import { cached } from "../store.ts";
import { buildLayer, type Image, type Layer } from "./archive.ts";
import { baseLayer, basePackages } from "./base.ts";
import launcher from "./infinispan.sh";

const home = "/opt/infinispan";
const version = "15.2.6.Final";

/** Infinispan 16 does not start without `lib`. */
const serverFolders = ["", "conf", "data", "lib"];

const server = `<groupId>org.infinispan</groupId><artifactId>infinispan-server-runtime</artifactId><version>${version}</version>`;

// The `loader` jar is fetched too, because only that jar has the server's log manager.
const project = `<project><modelVersion>4.0.0</modelVersion>
<groupId>localhost</groupId><artifactId>image</artifactId><version>1</version>
<dependencies><dependency>${server}</dependency><dependency>${server}<classifier>loader</classifier></dependency>
</dependencies></project>`;

async function findMaven(host: Host): Promise<{ program: string; env: NodeJS.ProcessEnv }> {
  const program = findProgram(host.env, "mvn");
  if (program) return { program, env: host.env };
  const prefix = await cached(host, "maven", [], (folder) =>
    installConda(host, folder, ["maven", "openjdk=17"]),
  );
  return { program: join(prefix, "bin/mvn"), env: { ...host.env, JAVA_HOME: join(prefix, "lib/jvm") } };
}

/** Returns a folder that has the jars of Infinispan's server and CLI in `lib`. */
export async function findJars(host: Host): Promise<string> {
  const given = host.env.MUSTER_INFINISPAN_HOME;
  if (given && !existsSync(join(given, "lib")))
    throw new SandboxError(`MUSTER_INFINISPAN_HOME: ${given} has no folder lib`);
  if (given) return resolve(given);
  return cached(host, "infinispan", project, async (folder) => {
    host.progress(`Fetching Infinispan ${version} with Maven`);
    const { program, env } = await findMaven(host);
    await writeFile(join(folder, "pom.xml"), project);
    const settings = [
      `maven.repo.local=${join(host.cache, "maven")}`,
      "includeScope=runtime",
      "outputDirectory=lib",
    ];
    const args = [
      "--batch-mode",
      "--quiet",
      // Without this, Maven remembers for a day that its mirror lacked a file, and does not ask again.
      "--update-snapshots",
      "dependency:copy-dependencies",
      ...settings.map((each) => `-D${each}`),
    ];
    await run(program, args, { cwd: folder, env }).catch((cause: unknown) => {
      throw new SandboxError(`no Infinispan is to be had; set MUSTER_INFINISPAN_HOME: ${messageOf(cause)}`, {
        cause,
      });
    });
  });
}

function javaLayer(host: Host): Promise<Layer> {
  // The published image has curl too, and a Batch uses it to follow backups.
  const packages = ["default-jre-headless", "curl"];
  return buildLayer(host, "java", [packages, basePackages], async (root) => {
    const present = await withDependencies(host, basePackages);
    await unpack(
      host,
      root,
      (await withDependencies(host, packages)).filter((name) => !present.includes(name)),
    );
  });
}

async function serverLayer(host: Host): Promise<Layer> {
  const jars = join(await findJars(host), "lib");
  return buildLayer(
    host,
    "infinispan",
    [jars, await readdir(jars), launcher, serverFolders],
    async (root) => {
      const bin = join(root, home, "bin");
      await mkdir(bin, { recursive: true });
      await run("cp", ["-RL", jars, join(root, home)]);
      await run("install", [
        "-d",
        "-m",
        "777",
        ...serverFolders.map((name) => join(root, home, "server", name)),
      ]);
      await writeFile(join(bin, "launch.sh"), launcher, { mode: 0o755 });
      await symlink("launch.sh", join(bin, "cli.sh"));
    },
  );
}

/**
 * An image of Infinispan's own jars. Like the published image, it keeps them in /opt/infinispan and does not
 * run as root.
 */
export async function infinispanImage(host: Host): Promise<Image> {
  return {
    name: images.infinispan,
    layers: await awaitAll([baseLayer(host), javaLayer(host), serverLayer(host)]),
    command: [`${home}/bin/launch.sh`],
    isEntrypoint: true,
    env: ["PATH=/usr/lib/jvm/default-java/bin:/usr/bin"],
    user: "1000",
  };
}
