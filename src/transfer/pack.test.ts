import { execFileSync } from "node:child_process";
import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { folderWith } from "../../test/support/local-transfer.ts";
import { findUpload } from "./pack.ts";

const filesOf = async (...paths) =>
  (await findUpload(paths)).items.flatMap(({ name, stats }) => (stats.isDirectory() ? [] : name));

const rules = "# notes\n*.log\n!keep.log\n/top\nbuild/\ndeep/**/x\nData\n\\#hash\n";
const files =
  "a.log keep.log top sub/top sub/b.log sub/c.log build/o sub/build deep/1/2/x deep/y data #hash".split(" ");
const treeWith = (name, text) => ({
  ...Object.fromEntries(files.map((file) => [file, ""])),
  [name]: text,
  [`sub/${name}`]: "!b.log\n",
});

it("a .musterignore leaves out what git would, and .git is never sent", async () => {
  const folder = folderWith({ ...treeWith(".musterignore", rules), ...treeWith(".gitignore", rules) });
  execFileSync("git", ["init", "-q"], { cwd: folder });
  const ofGit = execFileSync("git", ["ls-files", "-oz", "--exclude-per-directory=.gitignore"], {
    cwd: folder,
    encoding: "utf8",
  });
  expect(readFileSync(join(folder, ".git/HEAD"), "utf8")).toContain("ref");
  expect((await filesOf(`${folder}/.`)).sort()).toEqual(ofGit.split("\0").filter(Boolean).sort());
  expect(ofGit).toContain("sub/b.log");
});

it.each([
  ["Windows line ends", rules.replaceAll("\n", "\r\n")],
  ["a byte order mark", `\ufeff*.log\n${rules}`],
  ["UTF-16", Buffer.from(`\ufeff${rules}`, "utf16le")],
  ["a comment in Latin-1", Buffer.from(`# r\xe9sultats\n${rules}`, "latin1")],
  ["no last line break", rules.trimEnd()],
])("a .musterignore with %s means the same", async (_, text) => {
  const [saved, clean] = [text, rules].map((each) => `${folderWith(treeWith(".musterignore", each))}/.`);
  expect(await filesOf(saved)).toEqual(await filesOf(clean));
});

it("the rules of the present folder apply below it, but a path that is named is sent", async () => {
  const folder = folderWith({
    ".musterignore": "*.log\nbuild\n!.git\n",
    "src/a.log": "",
    "src/a.c": "",
    "src/.git/HEAD": "",
    "build/o": "",
    "b.log": "",
  });
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(folder);
  const sent = await filesOf(...["src", "build", "b.log"].map((name) => join(folder, name))).finally(() =>
    cwd.mockRestore(),
  );
  expect(sent).toEqual(["src/.git/HEAD", "src/a.c", "build/o", "b.log"]);
});

it("a very large upload says so, and names its largest part", async () => {
  const folder = folderWith({ "a.c": "1", "runs/old": "" });
  truncateSync(join(folder, "runs/old"), 2 ** 31);
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  await findUpload([`${folder}/.`]);
  const said = write.mock.calls.join();
  write.mockRestore();
  expect(said).toContain("the upload is large: 2 files (2.0 GiB), of which runs is the largest part");
});
