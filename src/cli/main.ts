#!/usr/bin/env node
import { CommanderError } from "commander";
import { explain } from "../terminal/errors.ts";
import { interrupt } from "../terminal/interrupt.ts";
import { printStderr } from "../terminal/terminal.ts";
import { createProgram } from "./program.ts";

// A reader such as `head` has what it wanted. The code is that of SIGPIPE, so that it never reads as success.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") printStderr(`muster: cannot write the output: ${error.message}`);
  process.exitCode = error.code === "EPIPE" ? 141 : 1;
  interrupt(process.exitCode);
});

// With no one to tell, the work still goes on.
process.stderr.on("error", () => undefined);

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

// Watches and pooled connections would keep the process alive.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write("", flushed))),
);
process.exit();
