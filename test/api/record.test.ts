import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import { expect } from "vitest";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { readVerbs } from "../../src/kube/rbac.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { muster, start } from "../support/cli.ts";
import { clusterTest } from "../support/fixtures.ts";
import { client, rbac, sandbox } from "../support/site.ts";
import { manifest, plain } from "../support/specs.ts";
import { until } from "../support/until.ts";

/** Pastes the command that `status` prints into a shell that is in another folder. */
async function paste(site, name, env) {
  const { stdout } = await site.muster("status", name);
  const script = `muster() { ${process.execPath} ${resolve("dist/muster.js")} "$@"; }\n${stdout.trimEnd().split("\n").at(-1)}`;
  const result = await start("bash", ["-c", script], {
    cwd: "/",
    env: { KUBECONFIG: sandbox.kubeconfig, ...env },
  }).done;
  expect(result.code, `${stdout}${result.stderr}`).toBe(0);
  return { shown: stdout, name: result.stdout.trim() };
}

/** The kubeconfig of a user who may do these things to work and to pods, and may not reach into a pod. */
async function userWho(site, name, verbs) {
  const rules = [
    { apiGroups: ["flux-framework.org", "batch", "coordination.k8s.io"], resources: ["*"], verbs },
    { apiGroups: [""], resources: ["pods", "pods/log", "events", "configmaps"], verbs },
  ];
  await client.apply(rbac("ClusterRole"), {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name },
    rules,
  });
  return site.user(name, name);
}

const recordOf = (site, name) => until(async () => (await site.status(name)).record);

clusterTest(
  "the record of submit has no value of a variable, and its command makes the same job",
  async ({ site }) => {
    writeFileSync(join(site.desk, "job.sh"), "echo $A");
    const variables = ["-e", "A=hush", "--env=B=hush", "-eC=hush", "-de", "D=hush", "--env", "E=hush"];
    const flags = ["--image", "app", "--job-name", "c", "--script", "job.sh", "--hold", "10m", ...variables];
    const words = ["it's", "-e", "F=kept\n"];
    await site.atDesk("submit", ...flags, "--kubeconfig", sandbox.kubeconfig, "--", ...words).done;
    expect(await recordOf(site, "c")).toEqual({
      image: "app",
      inputsDigest: expect.stringMatching(/^sha256:/),
      submitter: "admin",
      directory: site.desk,
      command: String.raw`muster submit --image=app --name=c --script=job.sh --hold=10m --env=A --env=B --env=C --detach --env=D --env=E -- 'it'\''s' -e $'F=kept\n'`,
    });
    const { shown, name } = await paste(
      site,
      "c",
      Object.fromEntries([..."ABCDE"].map((each) => [each, "hush"])),
    );
    const [first, second] = [await site.get(miniClusters), await site.get(miniClusters, name)];
    expect(shown + JSON.stringify(first.metadata)).not.toMatch(/hush|kubeconfig/);
    expect(shown).toContain("with A, B, C, D, E exported");
    expect(first.spec.holdSeconds).toBe(600);
    expect(second.spec).toEqual(first.spec);
    expect(name).not.toBe("c");
  },
);

clusterTest(
  "an array and its jobs record sbatch with no exported value, and with what variables have set",
  async ({ stage }) => {
    const flags = `--namespace ${stage.namespace} --claim data:/data -D /data --wrap true -a 1-2 --parsable`;
    const env = { KUBECONFIG: sandbox.kubeconfig, MUSTER_IMAGE: "app", SBATCH_TIMELIMIT: "5" };
    const words = [...flags.split(" "), "--export=ALL,A=hush,'B=hu,hush'", "--hold-failed", "1h"];
    const id = (await muster(["sbatch", ...words], { env })).stdout.trim();
    const { command, submitter } = await recordOf(stage, `wrap-${id}-run-1`);
    expect([command, submitter]).toEqual([expect.stringContaining(" --export=ALL,A,B "), "admin"]);
    const { shown, name } = await paste(stage, `${id}_1`, { A: "hush", B: "hush" });
    expect(shown).toContain(`to run all of wrap-${id} again`);
    const { metadata, spec } = await stage.get(scenarios, `wrap-${name}`);
    expect(shown + JSON.stringify(metadata)).not.toContain("hush");
    expect(metadata.annotations["muster/submitter"]).toBe("admin");
    expect(spec.actions[0].minicluster).toMatchObject({ timeLimitSeconds: 300, holdSeconds: 3600 });
  },
);

clusterTest(
  "run keeps the record of work that exists, and its command replaces that work",
  async ({ site }) => {
    const object = manifest(plain({ command: "true" }, { suspend: true }));
    object.metadata.annotations = { "muster/submitter": "copied" };
    writeFileSync(join(site.desk, "c.json"), JSON.stringify(object));
    await site.atDesk("run", "c.json", "-d").done;
    const { metadata } = await site.get(miniClusters);
    expect(metadata.annotations["muster/submitter"]).toBe("admin");
    const other = await userWho(site, "test-submitter", ["*"]);
    expect((await site.muster("run", join(site.desk, "c.json"), "-d", "--kubeconfig", other)).code).toBe(0);
    expect((await site.get(miniClusters)).metadata).toMatchObject({
      annotations: metadata.annotations,
      generation: 1,
    });
    await paste(site, "c");
    expect((await site.get(miniClusters)).metadata.uid).not.toBe(metadata.uid);
  },
);

clusterTest("forward and release say what is in their way", async ({ bare }) => {
  await bare.create(plain({ command: "true" }));
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  const cases = [
    [["forward", "c", `${port}:80`], 1, `the local port ${port} is in use`],
    [["forward", "c", "80:0"], 2, "is not PORT, LOCAL:REMOTE or :REMOTE"],
    [["forward", "c", ":80", "--rank", "1"], 2, "c has no rank 1"],
    [
      ["forward", "c", ":80", "--kubeconfig", await userWho(bare, "test-reader", readVerbs)],
      1,
      "pods/portforward",
    ],
    [["release", "c"], 1, "c is not failed work whose pods are held"],
  ];
  for (const [words, code, message] of cases)
    expect(await bare.muster(...words)).toMatchObject({ code, stderr: expect.stringContaining(message) });
  server.close();
  const { output, done } = bare.startMuster("forward", ["c", ":80"]);
  await until(() => output.stderr.includes("waiting for the pod of rank 0"));
  await bare.delete(miniClusters);
  expect(await done).toMatchObject({ code: 0, stderr: expect.stringContaining("c was deleted") });
});
