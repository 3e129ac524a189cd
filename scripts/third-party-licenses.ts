import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Metafile } from "esbuild";

interface PackageJson {
  name: string;
  version: string;
  license: string;
  dependencies?: Record<string, string>;
}

/** These packages are published with their dependencies inside them, so the metafile does not list those. */
const prebundled = ["jsonpath-plus"];

function readPackageJson(folder: string): PackageJson {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as PackageJson;
}

function bundledFolders({ inputs }: Metafile): string[] {
  const folders = Object.keys(inputs).flatMap(
    (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
  );
  return [...new Set(folders)].flatMap((folder) => {
    const { name, dependencies = {} } = readPackageJson(folder);
    const inside = prebundled.includes(name) ? Object.keys(dependencies) : [];
    return [folder, ...inside.map((dependency) => join(folder, "..", dependency))];
  });
}

function licenseFiles(folder: string, name: string): string[] {
  const own = readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => /^(licen[sc]e|notice|copying)/i.test(name))
    .flatMap((entry) =>
      entry.isDirectory()
        ? readdirSync(join(folder, entry.name)).map((file) => join(entry.name, file))
        : [entry.name],
    );
  if (own.length === 0) throw new Error(`${name} is bundled but has no licence file`);
  return own.map((file) => join(folder, file));
}

function section(folder: string): string {
  const { name, version, license } = readPackageJson(folder);
  const texts = licenseFiles(folder, name).map((file) => readFileSync(file, "utf8").trim());
  return [`${"=".repeat(80)}\n${name} ${version} (${license})`, ...texts].join("\n\n");
}

/**
 * The name, version and licence text of every package in a bundle. Throws if a licence cannot be found. `ofAgent` has the
 * licence files of the libraries in the agent, by their names.
 */
export function thirdPartyLicenses(metafile: Metafile, ofAgent: Record<string, string>): string {
  const agent = Object.entries(ofAgent).map(
    ([name, file]) => `${"=".repeat(80)}\n${name}, in the agent\n\n${readFileSync(file, "utf8").trim()}`,
  );
  const sections = new Set(bundledFolders(metafile).map(section).sort());
  return `${["The muster program includes these packages.", ...sections, ...agent].join("\n\n")}\n`;
}
