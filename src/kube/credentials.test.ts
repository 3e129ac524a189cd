import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { writeKubeconfig } from "../../test/support/proxy.ts";
import { Client } from "./client.ts";

/** Connects as a user to a server that answers with the request's headers, unless they hold a token in `refused`. */
async function connectAs(user) {
  const folder = mkdtempSync(join(tmpdir(), "muster-test-"));
  const refused = [];
  const server = http.createServer(({ headers, headersDistinct }, response) =>
    response
      .writeHead(refused.includes(headers.authorization) ? 401 : 200)
      .end(JSON.stringify(headersDistinct)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cluster = { server: `http://127.0.0.1:${server.address().port}` };
  const kubeconfig = writeKubeconfig(join(folder, "config"), cluster, user);
  const { transport } = Client.connect({
    kubeconfig,
    env: { PATH: process.env.PATH, RUNS: join(folder, "runs") },
  });
  onTestFinished(() => {
    vi.useRealTimers();
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  });
  const ask = () => transport.json({ method: "POST", path: "/", body: {} });
  return { ask, refused, runs: () => readFileSync(join(folder, "runs")).length };
}

/** A user whose credential plugin gives the number of its runs as the token. */
function counting(status) {
  const answer = JSON.stringify({ status: { token: "%d", ...status } });
  return { exec: { command: "sh", args: ["-c", `echo >>"$RUNS"; printf '${answer}' $(wc -c <"$RUNS")`] } };
}

it("a plugin's token is kept until it is refused, and requests that are refused together run the plugin once", async () => {
  const { ask, refused, runs } = await connectAs(counting());
  await ask();
  vi.setSystemTime(Date.now() + 3_600_000);
  expect((await ask()).authorization).toEqual(["Bearer 1"]);
  refused.push("Bearer 1");
  const answers = await Promise.all(Array.from({ length: 20 }, ask));
  expect([answers.map(({ authorization }) => authorization[0]), runs()]).toEqual([
    Array(20).fill("Bearer 2"),
    2,
  ]);
});

it("a plugin's token is replaced when it expires, or when it is refused before then", async () => {
  const expiry = Date.now() + 3_600_000;
  const { ask, refused } = await connectAs(counting({ expirationTimestamp: new Date(expiry) }));
  refused.push("Bearer 1");
  expect((await ask()).authorization).toEqual(["Bearer 2"]);
  vi.setSystemTime(expiry);
  expect((await ask()).authorization).toEqual(["Bearer 3"]);
});

it.each([
  [{ command: "absent-plugin", installHint: "see the wiki" }, "spawn absent-plugin ENOENT: see the wiki"],
  [{ command: "sh", args: ["-c", "echo not logged in >&2; exit 3"] }, "not logged in"],
  [{ command: "false" }, "false ended with 1"],
  [{ command: "echo", args: ["{}"] }, "echo printed neither a token nor a certificate"],
])("the failure of the plugin %j is explained", async (exec, cause) => {
  const { ask } = await connectAs({ exec });
  await expect(ask()).rejects.toThrow(`cannot get credentials: ${cause}`);
});

it("each field of impersonation is sent, as UTF-8 and with a header for each value", async () => {
  const extra = { "example.com/scopes": ["x", "y"] };
  const { ask } = await connectAs({
    as: "漢",
    "as-uid": "7",
    "as-groups": ["a,b", "c"],
    "as-user-extra": extra,
  });
  expect(await ask()).toMatchObject({
    "impersonate-user": [Buffer.from("漢").toString("latin1")],
    "impersonate-uid": ["7"],
    "impersonate-group": ["a,b", "c"],
    "impersonate-extra-example.com%2fscopes": ["x", "y"],
  });
});
