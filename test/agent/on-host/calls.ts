// Usage: host calls.js NAME FILE. It calls the function of that name with each list of arguments in the JSON file.

import { HookShell } from "../../../src/agent/hooks/shell.ts";
import { wordsOf } from "../../../src/agent/hooks/steps.ts";
import { Cgroup } from "../../../src/agent/system/cgroup.ts";
import { readText, writeAll } from "../../../src/agent/system/files.ts";
import { glob } from "../../../src/agent/system/glob.ts";
import { host } from "../../../src/agent/system/host.ts";
import { devNull, ownState } from "../../../src/agent/system/processes.ts";
import { bytesOf, textOf } from "../../../src/protocol/bytes.ts";
import { decoders } from "./decoders.ts";

let shell;

/** One shell serves all of the calls, since starting it costs more than a call does. */
function shellWith(variables, folder = "/") {
  const container = { settings: { paths: { shared: "/tmp" }, logging: {} } };
  shell ??= new HookShell(container, { ...ownState(), folder }, { position: 0, output: devNull() });
  shell.set(variables);
  return shell;
}

const functions = {
  ...decoders,
  glob,
  readCgroup(root, membership) {
    const cgroup = new Cgroup(root, membership);
    return cgroup.isVisible
      ? { ...cgroup.cpu(), ...cgroup.memory(), kills: cgroup.countMemoryKills() }
      : "hidden";
  },
  expand: (text, variables) => shellWith(variables).expand(text),
  async commandWords(text, variables, folder) {
    const expanded = await shellWith(variables, folder).expandCommand(text);
    return expanded === undefined ? "malformed" : wordsOf(expanded, shell);
  },
  bytesOfCodes: (codes) => [...bytesOf(String.fromCharCode(...codes))],
  codesOfText: (bytes) => [...textOf(Uint8Array.from(bytes))].map((character) => character.charCodeAt(0)),
  deflate: (text) => textOf(host.deflate(bytesOf(text))),
  deriveKey: (...texts) => textOf(host.deriveKey(...texts.map(bytesOf))),
  seal(key, serial, text) {
    const record = bytesOf(text + "\0".repeat(16));
    host.seal(bytesOf(key), serial, record);
    return textOf(record);
  },
  unseal(key, serial, sealed) {
    const record = bytesOf(sealed);
    return host.unseal(bytesOf(key), serial, record) && textOf(record.subarray(0, -16));
  },
};

async function main([name, file]) {
  const results = [];
  for (const args of JSON.parse(readText(file))) results.push(await functions[name](...args));
  writeAll(1, JSON.stringify(results));
  host.exit(0);
}

void main(host.args);
