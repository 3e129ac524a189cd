import { describe, expect, it } from "vitest";
import { localCluster, runPod, startPod } from "../support/local-pod.ts";

const quiet = { spec: { logging: { quiet: true } } };

describe("a hook cannot break the launcher", () => {
  it.each([
    "set -f; IFS=,",
    "unset IFS; set -o noclobber -o nounset -o errexit -o allexport",
    "shopt -s failglob nullglob nocasematch",
    "trap 'exit 9' ERR; set -E",
    "trap '' TERM CHLD PIPE",
    "shopt -s expand_aliases; alias source=false muster_answer=false builtin=false exit=false",
    'for f in cat rm wait date printf read echo chmod; do eval "$f() { return 1; }"; export -f $f; done',
    "exec 3>/dev/null 4>&- 9</dev/null; ulimit -n 64",
    "set -f -e; export SHELLOPTS; command_not_found_handle() { exit 0; }",
  ])("with %s", async (hook) => {
    const command = 'env /bin/sh -c "touch \\$1.out; ls *.out; exit 3" sh $NAME script?';
    const commands = { init: `NAME=a; ${hook}`, pre: hook, brokerPre: hook, prefix: "env -u SHELLOPTS" };
    const { code, log, report } = await runPod(
      { command, commands },
      { spec: { retries: 1, ...quiet.spec } },
    );
    expect([code, log, report]).toMatchObject([3, "a.out\na.out\n", { exitCode: 3, attempts: 2 }]);
  });

  it("nor keep the command's patterns from matching files", async () => {
    expect((await runPod({ command: "echo shar?d", commands: { init: "set -f" } })).log).toBe("shared\n");
  });

  it("nor leave the work deaf to a signal that the hook ignores", async () => {
    const main = { command: "sh -c 'kill -TERM \\$\\$; echo deaf'", commands: { init: "trap '' TERM" } };
    expect((await runPod(main)).report.exitCode).toBe(143);
  });
});

it("the work inherits the hooks' exports, functions that they export, working directory, umask and limits", async () => {
  const pre = "export A=1; B=2; f() { echo f; }; export -f f; cd shared; umask 027; ulimit -n 123";
  const script = 'echo "\\$A,\\$B,\\$(f),\\${PWD##*/},\\$(umask),\\$(ulimit -n),\\$-"';
  expect((await runPod({ commands: { pre, script } })).log).toBe("1,,f,shared,0027,123,hB\n");
});

it("set -a exports the hooks' variables and those that Muster sets for them, and nothing else of Muster's", async () => {
  const script =
    "env | cut -d= -f1 | grep -E '^(muster|IFS|mine|mainHost|hosts|workdir)' | LC_ALL=C sort | xargs";
  expect((await runPod({ commands: { init: "set -a", pre: "mine=1", script } })).log).toBe(
    "hosts mainHost mine workdir\n",
  );
});

it("post sees the variables, functions and options of the earlier hooks, and the work's exit code", async () => {
  const commands = {
    init: "declare -A seen=([a]=1); f() { echo f; }; set -f; IFS=,",
    post: 'echo "$? ${seen[a]} $(f) $IFS" *',
  };
  expect((await runPod({ command: "sh -c 'exit 4'", commands })).log).toBe("4 1 f , *\n");
});

it("the command and its prefix are expanded with the hooks' own variables, functions and syntax", async () => {
  const commands = {
    init: "shopt -s extglob; IFS=:; list=(a b); word=xxy; f() { echo f; }",
    brokerPre: 'program=echo; command+=" more"',
    prefix: "$program",
  };
  expect((await runPod({ command: "${list[*]} ${word##+(x)} $(f)", commands })).log).toBe("a:b y f more\n");
});

it.each([
  [{ pre: "exit 0" }, 1, "the pre hook ended the entrypoint before the work ran"],
  [{ init: "if true" }, 2, "the init hook exited with 2"],
  [{ brokerPre: "exit 75" }, 1, "the brokerPre hook exited with 75"],
  [{ post: "exit 6" }, 6, "the post hook exited with 6"],
])("the hooks %j fail the pod for good, and are named", async (commands, code, message) => {
  expect(await runPod({ command: "true", commands })).toMatchObject({
    code,
    report: { reason: "HookFailed", message },
  });
});

it("under strict a failed command ends its hook, and without it the hook goes on", async () => {
  const main = { command: "true", commands: { pre: "false | true; echo on" } };
  expect(await runPod(main)).toMatchObject({ code: 0, log: "on\n" });
  expect(await runPod(main, { spec: { logging: { strict: true } } })).toMatchObject({ code: 1, log: "" });
});

it("a worker runs post when the lead tells it to, and the lead prints the output and fails if the hook did", async () => {
  const commands = { workerPre: "mine=yes", post: '[[ $mine ]] && { echo "muster: $mine"; exit 4; }' };
  const start = await localCluster({ command: "true", commands });
  const worker = start(1);
  expect(await start(0).done).toMatchObject({
    code: 1,
    log: "1: muster: yes\nmuster: the post hook of rank 1 exited with 4\n",
    report: { exitCode: 0, reason: "HookFailed", message: "the post hook of rank 1 exited with 4" },
  });
  expect(await worker.stop()).toMatchObject({ code: 75, report: {} });
});

describe("a sidecar", () => {
  const start = (sidecar, owner) =>
    startPod(
      {},
      {
        spec: {
          containers: [
            { runFlux: true, command: "true" },
            { name: "side", ...sidecar },
          ],
        },
        script: "start-1.sh",
        files: { "setting.owner": "ours" },
        env: { MUSTER_OWNER: owner },
      },
    );

  it("runs its hooks and command in one shell, and exits as its command did", async () => {
    const commands = { init: "set -f; a=1", servicePre: "a+=2", post: "echo post" };
    const { done } = start({ command: "echo $a *; (exit 5)", commands }, "ours");
    expect(await done).toMatchObject({ code: 5, log: "12 *\npost\n" });
  });

  it("runs nothing from the ConfigMap of another owner, and stays up so that the main container can start", async () => {
    const pod = start({ command: "exit 5", commands: { init: "touch ran" } }, "earlier");
    await expect.poll(() => pod.read("log"), { timeout: 20_000 }).toContain("a later MiniCluster");
    expect([(await pod.stop()).code, pod.has("ran")]).toEqual([0, false]);
  });
});
