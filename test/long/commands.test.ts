import { chmodSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect } from "vitest";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { pods } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { start } from "../support/cli.ts";
import { awkwardArguments, readTree, writeTree } from "../support/desk.ts";
import { clusterTest, fluxTest } from "../support/fixtures.ts";
import { guardNamespace } from "../support/guarded.ts";
import { markedWork } from "../support/outcomes.ts";
import { sandbox } from "../support/site.ts";
import { images, manifest, mpich, plain } from "../support/specs.ts";
import { onTerminal } from "../support/terminal.ts";
import { tool } from "../support/tools.ts";
import { until } from "../support/until.ts";

clusterTest(
  "submit fits a job to a restricted namespace with a quota, for a user who may only edit",
  async ({ site }) => {
    const kubeconfig = await guardNamespace(site);
    writeTree(site.desk, { input: "sent" });
    const flags = `--kubeconfig ${kubeconfig} --runtime mpich -N 2 --upload input --download out`;
    expect(await site.submit(flags, "sh", "-c", "cp input out && exec mpi-hello").done).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("rank 1/2 on c-1 sum 1"),
      stderr: expect.stringMatching(/quota, so each pod gets --cpus \S+ --memory \S+\n.*restricted/),
    });
    expect(readTree(site.desk).out).toBe("sent");
  },
);

clusterTest(
  "an edited manifest is offered --replace, which deletes nothing for one that is invalid",
  async ({ site }) => {
    await site.run(markedWork(site), "--detach");
    await until(() => site.lines("starts").length === 1);
    const { uid } = (await site.get(miniClusters)).metadata;
    const edited = mpich({ args: ["echo", "edited"] });
    expect(await site.run(edited)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("add --replace"),
    });
    const refusedByServer = {
      ...manifest(edited),
      metadata: { name: "c", annotations: { "not a key": "" } },
    };
    expect(
      (await site.startMuster("run", ["-", "--replace"], JSON.stringify(refusedByServer)).done).code,
    ).toBe(2);
    expect((await site.get(miniClusters)).metadata.uid).toBe(uid);
    expect(await site.run(edited, "--replace")).toMatchObject({ code: 0, stdout: "edited\n" });
    expect((await site.muster("delete", "c")).code).toBe(0);
    expect([await site.list(miniClusters), await site.list(pods)]).toEqual([[], []]);
  },
);

clusterTest(
  "with no operator, status is worked out from the pods, or is said to be stale",
  async ({ bare }) => {
    await bare.run(
      markedWork(bare, { size: 2, deadlineSeconds: 7200 }, { commands: { post: "exit 4" } }),
      "--detach",
    );
    await until(async () =>
      /c +Running +2\/2 .* mpich +\d+s +2h0m/.test((await bare.muster("status", "-o", "wide")).stdout),
    );
    const top = onTerminal(bare, "top", "c");
    await until(() => top.screen().includes("in 2 pods"));
    expect((await top.end("q")).code).toBe(0);
    bare.write("go");
    await bare.jobCondition("Failed");
    expect((await bare.status()).phase).toBe("Starting");
    expect(JSON.parse((await bare.muster("report", "c", "-o", "json")).stdout).phase).toBe("Failed");
    expect((await bare.muster("top", "c")).stderr).toMatch(
      new RegExp(`has ended .Failed.*muster logs c -n ${bare.namespace}`),
    );
    expect((await bare.muster("status", "c")).stdout).toMatch(/^minicluster\/c {2}Failed: .*post hook/);
    expect((await bare.muster("status", "-A")).stdout).toMatch(
      new RegExp(`${bare.namespace} +minicluster/c +Failed`),
    );
    await bare.add(calls, "k", { spec: { callable: "run", services: ["s"] } });
    await bare.kubectl(
      "patch",
      "call/k",
      "--subresource=status",
      "--type=merge",
      '-p={"status":{"phase":"Running"}}',
    );
    for (const args of [["status"], ["report", "k"]])
      expect((await bare.muster(...args)).stderr).toContain("the status of call/k may be stale");
  },
);

clusterTest("with no operator, a wait counts from when it began", async ({ bare }) => {
  await bare.run(plain({ command: "true", resources: { limits: { cpu: "9999" } } }), "--detach");
  await until(async () =>
    /waiting ([2-9]|\d\d)s \(Unschedulable\)/.test((await bare.muster("status")).stdout),
  );
});

fluxTest(
  "a standing cluster takes jobs, lists them, and can be scaled with no operator",
  async ({ bare }) => {
    const muster = (line, ...rest) => bare.atDesk(...line.split(" "), ...rest);
    const into = (flags, ...program) => muster(`submit --into c ${flags} --`, ...program);
    expect(
      (await muster(`submit --interactive --name c --image ${images.flux} --max-pods 2 --user 4321`).done)
        .code,
    ).toBe(0);
    expect((await muster("scale c 3").done).stderr).toContain("1 to 2 pods");
    const early = into("-N 2", "true");
    await until(() => early.output.stderr.includes("waits for free cores"));
    expect(early.output.stderr).toContain("it needs 2 pods, and the cluster has 1 up");
    expect((await muster("scale c 2").done).code).toBe(0);
    expect((await early.done).code).toBe(0);

    const script = '#!/bin/sh\nprintf "<%s>" "$V" "$@" >"out-$MUSTER_TASK"; cat input; echo error >&2\n';
    writeTree(bare.desk, { "job.sh": script, input: "sent\n" });
    const flags = "-N 2 --label --script job.sh -e V={{id}} --workdir own --upload input --download out-*";
    const first = await into(flags, ...awkwardArguments).done;
    expect([first.code, first.stdout.trim().split("\n").sort()]).toEqual([0, ["0: sent", "1: sent"]]);
    expect(first.stderr).toContain("1: error\n");
    expect(readTree(bare.desk)["out-1"]).toBe(
      ["{{id}}", ...awkwardArguments].map((word) => `<${word}>`).join(""),
    );

    expect(await into("-N 2", "bash", "-c", "((MUSTER_TASK)) && exit 7; sleep 600").done).toMatchObject({
      code: 7,
      stderr: expect.stringMatching(/Failed +task 1 in pod c-1-\w+ exited with 7\n$/),
    });

    const { child, output, done } = into("--name long", "sh", "-c", "echo started; sleep 600");
    await until(() => output.stdout === "started\n");
    child.kill("SIGINT");
    const { code, stderr } = await done;
    const [, id] = /job (\w+) is left running/.exec(stderr);
    expect([code, (await muster(`logs c --job ${id}`).done).stdout]).toEqual([130, "started\n"]);
    expect((await muster("status c").done).stdout).toMatch(
      new RegExp(`${id} +long +RUN .*\n.* FAILED .*task 1 exited with 7`),
    );
    const follower = muster(`logs c -f --job ${id}`);
    expect((await muster(`delete c --job ${id}`).done).code).toBe(0);
    expect((await follower.done).stdout).toMatch(/^started\n/);
  },
);

/** For each shell, a script that prints what the line $LINE completes to. zsh completes only in a terminal. */
const completers = {
  bash: 'source <(muster completion bash); COMP_LINE=$LINE COMP_POINT=${#LINE}; _muster muster; echo "${COMPREPLY[@]}"',
  fish: "muster completion fish | source; complete -C $LINE",
  zsh: `zmodload zsh/zpty; zpty z zsh -f
    zpty -w z 'autoload compinit; compinit -Du; source <(muster completion zsh)'
    zpty -w z "muster() { if [[ \\$1 = __* ]]; then command muster \\$@; else echo got:\\$@[-1]:; fi }"
    zpty -w z "$LINE"$'\\t'
    zpty -r z out '*got:[a-z-]*:*'; print -r -- \${\${out##*got:}%%:*}`,
};

clusterTest.for(Object.keys(completers))(
  "%s completes commands, flags, choices and names",
  async (shell, { bare }) => {
    await bare.create(plain({ command: "true" }), "solver");
    const bin = writeTree(join(bare.folder, "bin"), {
      muster: `#!/bin/sh\nexec ${process.execPath} ${resolve("dist/muster.js")} "$@"\n`,
    });
    chmodSync(join(bin, "muster"), 0o755);
    const program = shell === "bash" ? "/bin/bash" : await tool(shell);
    const env = {
      PATH: `${bin}:${join(program, "..")}:${process.env.PATH}`,
      KUBECONFIG: sandbox.kubeconfig,
      HOME: bare.folder,
    };
    const lines = [
      "muster subm",
      "muster submit --upl",
      "muster submit --runtime op",
      `muster logs -n ${bare.namespace} so`,
    ];
    const completed = [];
    for (const LINE of lines)
      completed.push(
        (await start(program, ["-c", completers[shell]], { env: { ...env, LINE } }).done).stdout.trim(),
      );
    expect(completed).toEqual(["submit", "--upload", "openmpi", "solver"]);
  },
);
