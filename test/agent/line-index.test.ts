import { expect, it } from "vitest";
import { LineIndexReader } from "../../src/minicluster/cli/line-index.ts";
import { runPod } from "../support/local-pod.ts";

/** Each line of a log, with the task that the index gives it. */
function attributed({ log, report }) {
  const lines = [];
  const reader = new LineIndexReader((line, task) => lines.push([task, line.toString()]));
  for (const line of log.match(/[^\n]*\n|[^\n]+/g)) reader.add(Buffer.from(line));
  reader.finish(report.lineIndex);
  return lines;
}

const isOwn = ([task, line]) => line.startsWith(`${task} `);

/**
 * Work whose three tasks print in turn, far more often than the report has room for. The lines of more tasks would be read
 * in batches. The pipes stay open, so that no task takes the end of one for its turn.
 */
const inTurns = {
  commands: {
    init: "mkfifo never turn{0..2}",
    rawScript: `exec 3<>turn$MUSTER_TASK 4<>turn$(((MUSTER_TASK + 1) % 3))
    for ((n = 1; n <= 400; n++)); do
      ((n + MUSTER_TASK == 1)) || read -r _ <&3
      echo "$MUSTER_TASK $n"
      read -r -t 0.002 _ <>never
      ((n + MUSTER_TASK == 402)) || echo >&4
    done; :`,
  },
};

it("every line of a long log keeps its task, through lines of the index", async () => {
  const ended = await runPod(inTurns, { spec: { tasks: 3 } });
  expect(ended.log).toContain("muster: line index: ");
  expect(attributed(ended).filter(isOwn)).toHaveLength(1200);
});

it("a quiet log takes no line of the index, and gives no line to the wrong task", async () => {
  const ended = await runPod(inTurns, { spec: { tasks: 3, logging: { quiet: true } } });
  const known = attributed(ended).filter(([task]) => task !== undefined);
  expect([ended.log.includes("muster"), known.length > 100, known.every(isOwn)]).toEqual([false, true, true]);
  expect(known.at(-1)).toEqual([2, "2 400\n"]);
});

it("floods of several tasks keep their tasks, also when the log has lost its start", async () => {
  const rawScript = 'seq -f "$MUSTER_TASK %g" 60000 >"out$MUSTER_TASK"; cat "out$MUSTER_TASK"';
  const ended = await runPod({ commands: { rawScript } }, { spec: { tasks: 3 } });
  expect(attributed(ended).filter(isOwn)).toHaveLength(180_000);
  const rest = attributed({ ...ended, log: ended.log.slice(ended.log.indexOf("\n", 500_000) + 1) });
  expect([rest.length > 50_000, rest.every(isOwn)]).toEqual([true, true]);
});

it("a line that the index does not count makes the tasks unknown, and not wrong", () => {
  const lines = attributed({ log: "0 a\nstray\n1 b\n", report: { lineIndex: "0:1,1:1,1:0,." } });
  expect(lines.map(([task]) => task)).toEqual([undefined, undefined, undefined]);
});
