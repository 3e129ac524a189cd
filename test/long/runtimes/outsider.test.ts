import { describe, expect } from "vitest";
import { brokerPort } from "../../../src/minicluster/api/names.ts";
import { encodeFrame } from "../../../src/protocol/frames.ts";
import { runtimes } from "../../support/fixtures.ts";
import { tryFromOutside } from "../../support/outsider.ts";
import { running } from "../../support/script.ts";
import { untilGo } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

/** The ports on which something listens in a pod, other than on its loopback. */
async function listeningPorts(site, rank) {
  const table = await site.shell("cat /proc/net/tcp /proc/net/tcp6 2>/dev/null || true", rank);
  const sockets = [...table.matchAll(/^ *\d+: (\w+):(\w+) \w+:0000 0A /gm)];
  return sockets.flatMap(([, address, port]) =>
    /^0100007F$|^0{24}01/.test(address) ? [] : Number.parseInt(port, 16),
  );
}

/** What a worker without the job's key might say. */
const forged = [
  { type: "random", bytes: new Uint8Array(32) },
  { type: "hello", member: { rank: 1, incarnation: "x", startedAt: 9e12 }, received: 0 },
  { type: "step", step: { kind: "task", args: ["touch", "/shared/obeyed"], processes: [{}] } },
  { type: "leaving" },
];

describe.concurrent.each(runtimes)("under %s", (name, spec, test) => {
  test("a pod outside the job reaches no launcher, and gets the agent to do nothing", async ({ site }) => {
    await site.create(spec(running(site, `hostname >>started; ${untilGo}`), { size: 2 }));
    await until(() => site.lines("started").length === 2);
    const probePort = (await site.pod(0)).spec.containers[0].readinessProbe.httpGet.port;
    const listening = [];
    for (const rank of [0, 1])
      for (const port of await listeningPorts(site, rank))
        listening.push([(await site.pod(rank)).status.podIP, port]);

    const reached = await tryFromOutside(
      site,
      listening,
      Buffer.concat(forged.map((message) => encodeFrame(message))),
    );

    // The lead's link and a broker ask every peer for the key.
    const guarded = [probePort - 2, probePort, ...(name === "Flux" ? [brokerPort] : [])];
    expect(reached).toEqual(new Set(guarded));
    if (name.includes("MPI")) expect(listening.filter(([, port]) => !guarded.includes(port))).not.toEqual([]);
    expect((await site.log()).includes("the launcher refused a connection from")).toBe(name.includes("MPI"));
    site.write("go");
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 1 });
    expect(site.has("obeyed")).toBe(false);
  });
});
