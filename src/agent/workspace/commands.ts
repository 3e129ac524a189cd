import type { StoreProblem } from "../../protocol/notice.ts";
import { type Clash, type Outcome, WorkspaceError } from "../../protocol/workspace/calls.ts";
import type { Container } from "../container.ts";
import { TransferFailure } from "../files/caller.ts";
import { writeAll } from "../system/files.ts";
import { host } from "../system/host.ts";
import { sleep } from "../system/loop.ts";
import { type Contact, callerOf, UnreachableError, withWorkspace } from "./connect.ts";
import { LogKeeper } from "./keep-log.ts";
import { load, warningsAbout } from "./load.ts";
import { type Saved, type SaveRequest, save } from "./save.ts";

/** What a job's pod does with its workspace. Each errand runs in a process of its own, and never holds up the pod's agent. */

/** `root` is the working directory that the pod began with. A hook may have left the work in another. */
export interface Assignment extends Contact {
  root: string;
}

const errands = {
  /** Resolves with what the user must know about the files of the job's predecessors. */
  load: (
    container: Container,
    assignment: Assignment,
    { isFirst }: { isFirst: boolean },
  ): Promise<string[]> =>
    withWorkspace(container, assignment, async (workspace) => {
      const opened = await workspace.call("open", callerOf(container, assignment));
      host.chdir(assignment.root);
      await load(container, workspace, opened, isFirst);
      return warningsAbout(opened);
    }),
  save: (container: Container, assignment: Assignment, request: SaveRequest): Promise<Saved> =>
    save(container, assignment, assignment.root, request),
  /** Resolves with whether earlier attempts have stored anything. */
  begin: (container: Container, assignment: Assignment): Promise<boolean> =>
    withWorkspace(container, assignment, (workspace) =>
      workspace.call("begin", container.settings.workspace!.job),
    ),
  seal: (
    container: Container,
    assignment: Assignment,
    end: { outcome: Outcome; ranks: number[] },
  ): Promise<Clash[]> =>
    withWorkspace(container, assignment, (workspace) =>
      workspace.call("seal", { ...end, job: container.settings.workspace!.job }),
    ),
  /** Goes on until the workspace has all of the log, or the container ends. */
  async keepLog(container: Container, assignment: Assignment): Promise<null> {
    const keeper = new LogKeeper(container, assignment);
    for (;;) {
      const problem = await withWorkspace(container, assignment, (workspace) =>
        keeper.copyTo(workspace),
      ).catch(problemOf);
      if (!problem) return null;
      await sleep(problem.kind === "unreachable" ? 1000 : 40_000);
    }
  },
};

type Errands = typeof errands;
export type ErrandName = keyof Errands;
export type ErrandRequest<Name extends ErrandName> = Parameters<Errands[Name]>[2];
export type ErrandValue<Name extends ErrandName> = Awaited<ReturnType<Errands[Name]>>;

export interface Problem {
  kind: StoreProblem;
  message: string;
}

export type Result<Value> = { value: Value; problem?: undefined } | { value?: undefined; problem: Problem };

function problemOf(error: unknown): Problem {
  const { message } = error as Error;
  if (error instanceof UnreachableError) return { kind: "unreachable", message };
  if (error instanceof WorkspaceError) return { kind: error.kind === "full" ? "full" : "failed", message };
  if (error instanceof TransferFailure) return { kind: "failed", message };
  throw error;
}

/** The command `errand NAME ASSIGNMENT REQUEST`. Its last two arguments, and the `Result` that it prints, are JSON. */
export async function errand(container: Container, [name, assignment, request]: string[]): Promise<void> {
  const result = await errands[name as ErrandName](
    container,
    JSON.parse(assignment!) as Assignment,
    JSON.parse(request!) as never,
  ).then(
    (value) => ({ value }),
    (error: unknown) => ({ problem: problemOf(error) }),
  );
  writeAll(1, JSON.stringify(result));
  host.exit(0);
}
