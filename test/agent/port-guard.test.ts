import { execFile, spawnSync } from "node:child_process";
import { readFileSync, realpathSync, writeFileSync } from "node:fs";
import { machine } from "node:os";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { guardFiles } from "../../src/minicluster/runtimes/launching/port-guard.ts";
import { agentFolder } from "../support/local-pod.ts";
import { scratchFolder } from "../support/on-host.ts";

const inOwnNetwork = ["--map-root-user", "--net", "sh", "-ec"];
const withoutPrivilege = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"];
const hasOwnNetwork = spawnSync("unshare", [...inOwnNetwork, "ip link set lo up"]).status === 0;
const library = join(agentFolder, `port-guard-${machine()}.so`);
const node = basename(realpathSync(process.execPath));

/**
 * Listens, and connects to itself from each address. The kernel passes a packet on the loopback before `connect` returns,
 * so a connection that has not been accepted before the last, which comes from 127.0.0.1, was dropped.
 */
const program = `
  const net = require("node:net");
  const accepted = [];
  const server = net.createServer(({ remoteAddress }) => {
    const address = remoteAddress.replace("::ffff:", "");
    if (address !== "127.0.0.1") return accepted.push(address);
    const { LD_PRELOAD, PORT_GUARD_PROGRAMS, PORT_GUARD_PEERS } = process.env;
    console.log(JSON.stringify({ accepted, variables: { LD_PRELOAD, PORT_GUARD_PROGRAMS, PORT_GUARD_PEERS } }));
    process.exit();
  });
  server.listen(5000, process.argv[1], () => {
    for (const localAddress of [...process.argv.slice(2), "127.0.0.1"])
      net.connect({ port: 5000, host: localAddress.includes(":") ? "::1" : "127.0.0.1", localAddress }).on("error", () => {});
  });`;

/** Runs that program under the guard, in a network namespace that has these addresses on its loopback. */
async function listenGuarded(allowed, sources, { bindTo = "::", ...variables } = {}) {
  const peers = join(scratchFolder(), "peers");
  writeFileSync(peers, guardFiles([{ address: allowed[0], addresses: allowed }]).peers);
  const own = sources.filter((address) => !/^(127\.|::1$)/.test(address));
  const additions = own.map(
    (address) => `ip address add ${address} dev lo ${address.includes(":") ? "nodad" : ""}`,
  );
  const guard = {
    LD_PRELOAD: library,
    PORT_GUARD_PROGRAMS: `/other/${node}/`,
    PORT_GUARD_PEERS: peers,
    ...variables,
  };
  const command = [
    "env",
    ...Object.entries(guard).map((pair) => pair.join("=")),
    process.execPath,
    "-e",
    program,
  ];
  // A new address of IPv6 gets its route a moment later.
  const waits = own.map((address) => `until ip route get ${address} | grep -q ^local; do sleep 0.01; done`);
  const script = ["ip link set lo up", ...additions, ...waits, 'exec "$@"'].join("\n");
  // On one CPU the packets cannot overtake one another.
  const cpu = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1];
  const args = [
    ...inOwnNetwork,
    script,
    "-",
    "taskset",
    "-c",
    cpu,
    ...withoutPrivilege,
    ...command,
    bindTo,
    ...sources,
  ];
  return JSON.parse((await promisify(execFile)("unshare", args, { timeout: 25_000 })).stdout);
}

describe.runIf(hasOwnNetwork)("a launcher's port", () => {
  const members = ["10.0.0.1", "200.1.2.255", "fd00::1", "fd00:a:b:c:d:e:f:ffff"];
  // Each of these differs from a member, or from the loopback, in one word.
  const strangers = ["10.0.0.2", "128.0.0.1", "fd00::2", "fd01::1", "fd00:0:1::1", "fd00::1:0:0:1", "::2"];
  const loopback = ["127.3.2.1", "::1"];
  const all = [...strangers, ...members, ...loopback];

  it("takes connections only from the job's pods and the loopback", async () => {
    expect((await listenGuarded([...members, "fe80::1%eth0"], all)).accepted).toEqual([
      ...members,
      ...loopback,
    ]);
  });

  it("is guarded if it has only IPv4", async () => {
    const { accepted } = await listenGuarded(members, ["10.0.0.2", "10.0.0.1"], { bindTo: "0.0.0.0" });
    expect(accepted).toEqual(["10.0.0.1"]);
  });

  it("is guarded for 2,000 pods with addresses of both kinds", async () => {
    const many = Array.from({ length: 2000 }, (_, at) => [
      `10.1.${at >> 7}.${at % 128}`,
      `fd00::1:${at + 1}`,
    ]).flat();
    const { accepted } = await listenGuarded(many, ["10.1.0.200", "fd00::2:1", ...many.slice(-2)]);
    expect(accepted).toEqual(many.slice(-2));
  });

  it("is guarded without a trace in what the launcher starts, which keeps the user's own libraries", async () => {
    expect((await listenGuarded(members, [])).variables).toEqual({});
    const { variables } = await listenGuarded(members, [], { LD_PRELOAD: `${library}:libm.so.6` });
    expect(variables).toEqual({ LD_PRELOAD: "libm.so.6" });
  });

  it("is the only one that is guarded", async () => {
    const { accepted } = await listenGuarded(members, all, { PORT_GUARD_PROGRAMS: `/${node}x/x${node}/` });
    expect(accepted).toEqual(all);
  });
});

it("a launcher is not told that its child has run a program before it could be given a process group", async () => {
  // The pipe is closed as the child runs its program.
  const late = `pipe my $reader, my $writer; my $child = fork or exec "sleep", 1; close $writer; <$reader>;
    print join " ", map { setpgrp($_, $_) ? "done" : "refused" } $child, 1`;
  const resultIn = async (PORT_GUARD_PROGRAMS) => {
    const guard = { LD_PRELOAD: library, PORT_GUARD_PROGRAMS, PORT_GUARD_PEERS: "/dev/null" };
    return (await promisify(execFile)("perl", ["-e", late], { env: { ...process.env, ...guard } })).stdout;
  };
  expect([await resultIn("/perl/"), await resultIn("/other/")]).toEqual(["done refused", "refused refused"]);
});
