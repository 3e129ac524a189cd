import { readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { readTree, writeTree } from "../support/desk.ts";
import { clusterTest } from "../support/fixtures.ts";
import { startProxy } from "../support/proxy.ts";
import { client } from "../support/site.ts";
import { manifest, plain } from "../support/specs.ts";
import { until } from "../support/until.ts";

clusterTest(
  "a link that a pattern names, or that leads out of a matched folder, arrives with its content",
  async ({ bare }) => {
    const script = `mkdir out step-9 /tmp/scratch; echo 9 >step-9.ckpt; echo shard >step-9/a; echo far >/tmp/scratch/b
    ln -s step-9.ckpt best.ckpt; ln -s step-9 latest
    echo near >out/c; ln -s c out/near; ln -s $PWD/out/c out/absolute; ln -s ../step-9.ckpt out/up
    ln -s /tmp/scratch out/far; ln -s $PWD/out /tmp/scratch/back`;
    const flags = "--rm --download best.ckpt --download latest --download out";
    expect(await bare.submit(flags, "bash", "-c", script).done).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("left out out/far/back"),
    });
    expect(readTree(bare.desk)).toEqual({
      "best.ckpt": "9\n",
      "latest/a": "shard\n",
      "out/c": "near\n",
      "out/near": { link: "c" },
      "out/absolute": { link: "c" },
      "out/up": "9\n",
      "out/far/b": "far\n",
    });
  },
);

clusterTest(
  "a link to nothing and a file that cannot be read keep the pods, even with --rm",
  async ({ bare }) => {
    const script =
      "ln -s step-9.ckpt best.ckpt; mkdir -p out/shut; echo ok >out/ok; echo a >'out/a: b'; chmod 0 out/a* out/shut";
    const { code, stderr } = await bare.submit(
      "--rm --user 4321 --download best.ckpt --download out",
      "bash",
      "-c",
      script,
    ).done;
    expect([code, readTree(bare.desk)]).toEqual([1, { "out/ok": "ok\n", "out/shut": {} }]);
    for (const cause of [/link best\.ckpt/, /out\/a: b.*Permission denied/, /out\/shut: Permission denied/])
      expect(stderr).toMatch(cause);
    expect(await bare.shell("readlink best.ckpt")).toBe("step-9.ckpt");
  },
);

clusterTest("an uploaded file that the work did not change is no result", async ({ bare }) => {
  writeTree(bare.desk, {
    input: "edited\n",
    "run.log": "earlier\n",
    "out/old": "earlier\n",
    latest: { link: "out" },
  });
  const script = "((MUSTER_TASK)) || { cat input >run.log; cat input >out/new; }";
  const flags = "--upload . --download run.log --download out --to results --replace";
  expect(await bare.submit(`-N 2 ${flags}`, "bash", "-c", script).done).toMatchObject({ code: 0 });
  expect(readTree(join(bare.desk, "results"))).toEqual({ "run.log": "edited\n", "out/new": "edited\n" });

  expect(
    await bare.submit(flags.replace("results", "again --download latest"), "bash", "-c", "exit 3").done,
  ).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(
      /left out run\.log, out\/old, latest\/old, which the work did not make or change/,
    ),
  });
  expect(readTree(join(bare.desk, "again"))).toEqual({});
});

clusterTest(
  "failed work keeps its pods if a pattern matches nothing, and gives its exit code",
  async ({ site }) => {
    const failed = await site.submit(
      "--rm --download restart.*",
      "bash",
      "-c",
      "echo saved >a.restart; exit 3",
    ).done;
    expect(failed).toMatchObject({
      code: 3,
      stderr: expect.stringMatching(
        /has a\.restart\n.*the files are kept.*the work failed: .*exited with 3/s,
      ),
    });
    expect((await site.atDesk("fetch", "c", "*.restart").done).code).toBe(0);
    expect(readTree(site.desk)).toEqual({ "a.restart": "saved\n" });
  },
);

clusterTest(
  "names that are not UTF-8, and absolute links within an upload, work in the pod and come back",
  async ({ bare }) => {
    const inner = join(bare.desk, "in");
    writeTree(inner, {
      ".muster-notes": "notes",
      "mesh/fine": "mesh",
      current: { link: join(inner, "mesh/fine") },
    });
    const latin1 = (name) => Buffer.from(name, "latin1");
    const names = ["caf\xe9", "caf\xe8", "\xfc".repeat(120)];
    for (const name of names) writeFileSync(latin1(`${inner}/${name}`), latin1(name));
    const script = `cat in/current in/caf$'\\xe9' | od -An -tx1; cp -a in out`;
    expect(await bare.submit("--upload in --download out", "bash", "-c", script).done).toMatchObject({
      code: 0,
      stdout: " 6d 65 73 68 63 61 66 e9\n",
    });
    const out = join(bare.desk, "out");
    expect(readdirSync(out, "latin1").sort()).toEqual(readdirSync(inner, "latin1").sort());
    expect(names.map((name) => readFileSync(latin1(`${out}/${name}`), "latin1"))).toEqual(names);
    expect(readFileSync(join(out, "current"), "utf8")).toBe("mesh");
  },
);

/** A proxy that holds each download once its first megabyte has passed, until `onHold` has resolved. */
async function holdingProxy(site, onHold) {
  const proxy = await startProxy(client, join(site.folder, "holding"));
  proxy.before = ({ url }, socket) => {
    if (!url.includes("command=get")) return;
    const write = socket.write.bind(socket);
    let held;
    socket.write = (...args) => {
      if (socket.bytesWritten < 1e6) return write(...args);
      held = (held ?? Promise.resolve(onHold())).then(() => write(...args));
      return true;
    };
  };
  return proxy;
}

clusterTest("cp gives a true copy of a file that changes while it is read, or fails", async ({ bare }) => {
  await bare.submit("--detach", "sleep", "600").done;
  await until(() => bare.shell("echo up").catch(() => undefined));
  const size = 56_000_000;
  const fill = (letter) => `tr '\\0' ${letter} </dev/zero | head -c ${size}`;
  await bare.shell(`${fill("a")} | tee log state >busy`);
  let change;
  const proxy = await holdingProxy(bare, () => bare.shell(change));
  const copy = (name, line) => {
    change = line;
    return bare.atDesk("cp", `c:${name}`, name, "--kubeconfig", proxy.kubeconfig).done;
  };

  expect((await copy("log", "echo more >>log")).code).toBe(0);
  expect(readFileSync(join(bare.desk, "log")).equals(Buffer.alloc(size, "a"))).toBe(true);
  expect((await copy("state", "echo new >state")).code).toBe(0);
  expect(readFileSync(join(bare.desk, "state"), "utf8").slice(0, 10)).toBe("new\n");
  expect(await copy("busy", "date +%N 1<>busy")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("busy: it is being rewritten"),
  });
  proxy.close();
  expect(readdirSync(bare.desk)).toEqual(["log", "state"]);
});

clusterTest(
  "results outlast an interrupted --rm, --replace, suspend and a killed fetch, which leaves nothing behind",
  async ({ bare }) => {
    let onHold;
    const proxy = await holdingProxy(bare, () => new Promise(onHold));
    const via = `--kubeconfig ${proxy.kubeconfig}`;
    const submit = bare.submit(`--rm --download out ${via}`, "bash", "-c", "head -c 3M /dev/zero >out");
    onHold = () => submit.child.kill("SIGINT");
    expect((await submit.done).code).toBe(130);
    expect(await bare.get(miniClusters)).toBeDefined();

    const refused = { code: 2, stderr: expect.stringContaining("only copy of its results") };
    expect(await bare.submit("--replace", "true").done).toMatchObject(refused);
    expect(await bare.muster("suspend", "c")).toMatchObject(refused);

    const killed = bare.atDesk("fetch", "c", ...via.split(" "));
    onHold = () => killed.child.kill("SIGKILL");
    await killed.done;
    proxy.close();
    expect(readdirSync(bare.desk)).toEqual([expect.stringMatching(/^\.muster-partial-/)]);
    expect((await bare.atDesk("fetch", "c").done).code).toBe(0);
    expect(readdirSync(bare.desk)).toEqual(["out"]);
  },
);

clusterTest("a folder that the work left empty is no result, and keeps the pods", async ({ bare }) => {
  const { code, stderr } = await bare.submit("--rm --download out", "bash", "-c", "mkdir out; echo 1 >r")
    .done;
  expect([code, stderr]).toEqual([1, expect.stringContaining("no result matches out")]);
  expect(await bare.shell("cat r")).toBe("1");
});

clusterTest(
  "a file that was replaced by one of the same size and time is a result, and only once",
  async ({ bare }) => {
    writeTree(bare.desk, { best: "E=1", next: "E=2" });
    for (const name of ["best", "next"]) utimesSync(join(bare.desk, name), 1000, 1000);
    const { code } = await bare.submit("--upload . --download * --to r", "cp", "-p", "next", "best").done;
    expect([code, readTree(join(bare.desk, "r"))]).toEqual([0, { best: "E=2" }]);

    const spec = plain({ args: ["touch", "made"] });
    const run = () =>
      bare.startMuster("run", ["-", "--download", "made"], JSON.stringify(manifest(spec, "m")), bare.desk)
        .done;
    expect((await run()).code).toBe(0);
    expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining("no file was downloaded") });
  },
);
