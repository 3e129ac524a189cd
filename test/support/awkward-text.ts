import fc from "fast-check";

const pieces = [
  "$(id)",
  "$(V0)",
  "$$",
  "$HOME",
  "${x}",
  "`id`",
  '"',
  "'",
  "\\",
  "\n",
  "\nEOF\n",
  " ",
  "\t",
  "*",
  "#",
  ";",
  "%s",
  "{{x}}",
  "é",
  "漢",
  "🙂",
  "-",
  "=",
  ",",
];

/** Text that a shell, TOML, YAML or Kubernetes might take for something else. */
export const awkwardText = fc
  .array(fc.oneof(fc.constantFrom(...pieces), fc.string({ maxLength: 4 })), { maxLength: 8, size: "max" })
  .map((parts) => parts.join(""));
