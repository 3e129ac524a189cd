/** The commands that messages suggest. A command that is pasted must reach the cluster and namespace of this one. */

let connectionWords = "";

/** Takes the flags that chose the cluster and the namespace, each after a space. */
export function aimHints(words: string): void {
  connectionWords = words;
}

/**
 * Adds those flags to each command in backticks that has an argument. The text may come from status, which the operator
 * has written without knowing who would read it. To `install` a namespace means another thing.
 */
export function withAimedHints(text: string): string {
  return text.replace(
    /`(muster (?!install |sandbox )[a-z]+ [^`]+)`/g,
    (_, command) => `\`${command}${connectionWords}\``,
  );
}
