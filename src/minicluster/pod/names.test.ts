import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { reasons } from "../api/status.ts";
import { runtimes } from "../runtimes/index.ts";
import { parseReport, reportFields } from "./report.ts";
import { scriptsOf } from "./scripts.ts";
import { commonSettings } from "./settings.ts";
import states from "./states.sh";

/** The distinct first groups of a pattern's matches, in order of name. */
const found = (text, pattern) => [...new Set([...text.matchAll(pattern)].map(([, name]) => name))].sort();
const transitions = [...states.matchAll(/^ +\[(\w+):(\w+)\]=(\w+)/gm)].map(([, ...row]) => row);

// Bash reads a name that is misspelt as empty, so the names that the scripts use are checked here.
describe.each(Object.entries(runtimes))("the scripts of %s", (_, runtime) => {
  const text = Object.values(scriptsOf(runtime).files).join("\n");

  it("read every setting that is defined, and no other", () => {
    const read = found(text, /(?:\$\{muster\[|muster_expand_setting )(\w+)/g);
    expect(read).toEqual(Object.keys({ ...commonSettings, ...runtime.settings }).sort());
  });

  it("report only the report's fields, and only reasons that status has", () => {
    const calls = found(text, /muster_report (.*)/g).map((words) =>
      words.replace(/"(\$\(.*?\)|[^"])*"|\$\(\(.*?\)\)/g, "x"),
    );
    const written = calls.flatMap((call) =>
      call
        .split(/[;&]/)[0]
        .trim()
        .split(" ")
        .filter((_, at) => at % 2 === 0),
    );
    const read = found(text, /(?:muster_reported\[|muster_has_reported )(\w+)/g);
    expect([...new Set([...written, ...read])].sort()).toEqual(reportFields.toSorted());
    expect(Object.keys(reasons)).toEqual(
      expect.arrayContaining(found(text, /(?:muster_fail|muster_report reason) (\w+)/g)),
    );
  });

  it("use every event of the table, and no other event or state", () => {
    expect(found(text, /muster_event (\w+)/g)).toEqual(
      [...new Set(transitions.map(([, event]) => event))].sort(),
    );
    const asked = found(text, /muster_is_in ([a-z ]+)/g).flatMap((list) => list.trim().split(" "));
    expect(transitions.map(([, , next]) => next)).toEqual(expect.arrayContaining(asked));
  });
});

it("the architecture page has the table of states that the scripts have", () => {
  const page = readFileSync("docs/architecture.md", "utf8");
  const rows = [...page.matchAll(/^\| `(\w+)` \|.*\| (.*) \|$/gm)].flatMap(([, state, moves]) =>
    [...moves.matchAll(/`(\w+)` → `(\w+)`/g)].map(([, event, next]) => [state, event, next]),
  );
  expect(rows).toEqual(transitions);
});

it("a report is read as far as it can be, whichever version wrote it", () => {
  expect(parseReport("attempts=2\nbegan=5\nexitCode=0\nmessage=a=b\nreason=HookFailed\n")).toEqual({
    attempts: 2,
    began: 5,
    exitCode: 0,
    message: "a=b",
    reason: "HookFailed",
  });
  expect(parseReport("exitCode=3\nreason=FromTheFuture\nlater=2\nattempts=\nnoise")).toEqual({ exitCode: 3 });
});
