import { expect, it } from "vitest";
import { warningsFor } from "../../src/minicluster/api/warnings.ts";
import { servicesPod } from "../../src/minicluster/controller/children/services.ts";
import { awkwardArguments } from "../support/desk.ts";
import { runPod, startPod } from "../support/local-pod.ts";
import { planOf } from "../support/plans.ts";

it("args reach the program exactly", async () => {
  const { code, log } = await runPod({ args: ["printf", "<%s>", ...awkwardArguments] });
  expect([code, log]).toEqual([0, awkwardArguments.map((word) => `<${word}>`).join("")]);
});

it("a program that is missing is named", async () => {
  expect(await runPod({ args: ["no such"] })).toMatchObject({
    code: 127,
    log: "muster: no such: command not found in the image or the working directory\n",
  });
});

it("a raw script keeps its own variables, and gets args", async () => {
  const rawScript = 'for i in 1 2; do echo "$i $1 $MUSTER_TASK"; done';
  expect((await runPod({ commands: { rawScript }, args: ["a b"] })).log).toBe("1 a b 0\n2 a b 0\n");
});

it("files are in the working directory before the first hook", async () => {
  const files = { "in/a b": "$HOME\n", run: "#!/bin/sh\ncat 'in/a b'" };
  const pod = startPod({ command: "./run", commands: { init: "ls in" } }, { spec: { files } });
  expect((await pod.done).log).toBe("a b\n$HOME\n");
});

it.each([
  ["for i in 1 2; do echo $i; done", {}, "$i"],
  ['x=1\necho "${x}"', {}, "$x"],
  ["echo $MUSTER_TASK", {}, "$MUSTER_TASK"],
  ["for i in 1 2; do echo \\$i; done", {}, undefined],
  ["x=$x; echo $HOME", { init: "x=1" }, undefined],
  ["export PATH=$PATH:/opt; solver", {}, undefined],
])("the script %j is warned of if it would lose a variable", (script, hooks, lost) => {
  const { spec } = planOf({ containers: [{ image: "app", commands: { script, ...hooks } }] });
  const warnings = warningsFor(spec, "c").map(
    ({ message }) => /when (\S+) has no value.*rawScript/.exec(message)[1],
  );
  expect(warnings).toEqual(lost ? [lost] : []);
});

it("a sidecar's args reach its program exactly, and a service's are safe from Kubernetes' own expansion", async () => {
  const other = {
    name: "other",
    image: "app",
    args: ["sh", "-c", 'printf %s "$0" >seen; touch done', "$(HOME) *"],
  };
  const spec = { containers: [{ image: "app", runFlux: true, command: "true" }, other], services: [other] };
  const pod = startPod({}, { spec, script: "start-1.sh" });
  await pod.until("done");
  expect(pod.read("seen")).toBe("$(HOME) *");
  expect(servicesPod(planOf(spec)).spec.containers[0].command.at(-1)).toBe("$$(HOME) *");
});

it.each([
  ["for command in true date; do :; done", "mine\n"],
  ['command="echo before $command"', "before echo mine\n"],
])("a hook can wrap args, and cannot replace them by accident: %s", async (pre, log) => {
  expect(await runPod({ args: ["echo", "mine"], commands: { pre } })).toMatchObject({ code: 0, log });
});

it.each([
  ["run.sh", "#!/bin/sh\n", "write ./run.sh"],
  ["./run.sh", "#!/bin/sh\r\n", "carriage return"],
])("a script that cannot start as %s says why", async (program, text, cause) => {
  const { code, log } = await runPod({ args: [program] }, { spec: { files: { "run.sh": text } } });
  expect([code, log]).toEqual([127, expect.stringContaining(cause)]);
});
