/**
 * What an image's ENTRYPOINT prints is in the lead's log, but not in its spool, its count of lines or its line index. So
 * an agent that may have been started by an ENTRYPOINT marks its own part of the log. A mark ends a line, whose start is
 * whatever was printed last with no line break.
 */
export const logMarks = {
  start: "muster: agent started\n",
  /** The agent writes this only if the ENTRYPOINT has stayed, and so may print more. */
  end: "muster: agent ended\n",
};

/** Where a pod has the agent's files, and the program with which a command reaches its agent. */
export const agentFolder = "/flux_operator";
export const agentProgram = `${agentFolder}/agent`;
