import { CommanderError } from "commander";
import { explain } from "../terminal/errors.ts";
import { interrupt } from "../terminal/interrupt.ts";
import { printStderr } from "../terminal/terminal.ts";

// EPIPE means that a reader such as `head` has closed the pipe. The exit code is then that of SIGPIPE, so
// that a caller never takes it for success.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") printStderr(`muster: cannot write the output: ${error.message}`);
  process.exitCode = error.code === "EPIPE" ? 141 : 1;
  interrupt(process.exitCode);
});

// The command goes on even if standard error cannot be written.
process.stderr.on("error", () => undefined);

async function main(): Promise<never> {
  if (process.argv[2] === "operator") (await import("./small-heap.ts")).keepHeapSmall();
  const { createProgram } = await import("./program.ts");
  try {
    await createProgram().parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode && 2;
    else {
      const { message, exitCode } = explain(error);
      printStderr(`muster: ${message}`);
      process.exitCode = exitCode;
    }
  }

  // Watches and pooled connections would keep the process alive, so it exits as soon as its output is flushed.
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write("", flushed))),
  );
  process.exit();
}

void main();
