import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";

/** Writes a tree. A value is a file's content, `{}` for an empty folder, or `{ link }`. */
export function writeTree(root, tree) {
  mkdirSync(root, { recursive: true });
  for (const [name, value] of Object.entries(tree)) {
    const path = join(root, name);
    mkdirSync(dirname(path), { recursive: true });
    if (typeof value === "string" || Buffer.isBuffer(value)) writeFileSync(path, value);
    else if (value.link) symlinkSync(value.link, path);
    else mkdirSync(path);
  }
  return root;
}

/** Reads a tree in the same form. */
export function readTree(root, below = "") {
  const entries = readdirSync(join(root, below)).flatMap((each) => {
    const name = join(below, each);
    const stats = lstatSync(join(root, name));
    if (stats.isSymbolicLink()) return [[name, { link: readlinkSync(join(root, name)) }]];
    if (stats.isFile()) return [[name, readFileSync(join(root, name), "utf8")]];
    const inner = Object.entries(readTree(root, name));
    return inner.length > 0 ? inner : [[name, {}]];
  });
  return Object.fromEntries(entries);
}

export const awkwardTree = {
  "a b.txt": "space",
  'it\'s "quoted" $HOME `id` \\n': "quotes",
  "two\nlines": "newline",
  "数据/результат.csv": "other scripts",
  "-rf": "dash",
  "star*[1]": "pattern",
  ".hidden": "",
  [`${"long-".repeat(30)}/${"name-".repeat(30)}`]: "long",
  empty: {},
  link: { link: "a b.txt" },
};

export const awkwardArguments = [
  "a b",
  "",
  ":",
  "$HOME",
  "$(id)",
  "{{id}}",
  "{cc}",
  "*",
  'it\'s "so"',
  "two\nlines",
  "\\",
  "-n",
  "é",
];
