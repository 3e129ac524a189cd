import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  dial,
  int,
  joinByPmi1,
  joinByPmix,
  one,
  pmixGreeting,
  size,
  startServers,
  string,
} from "../support/pmi-clients.ts";

const barrier = (tasks) => Promise.all(tasks.map((task) => task.ask("cmd=barrier_in")));
const [notFound, notSupported] = [{ status: -46 }, { status: -47 }];

describe("PMI-1", () => {
  test("tasks in several pods learn their ranks, and read after a barrier what the others have put", async () => {
    const { open, events } = await startServers();
    const tasks = await Promise.all((await open([0, 1, 0])).map(joinByPmi1));
    expect(tasks[2].greeting).toEqual(["cmd=initack", "cmd=set size=3", "cmd=set rank=2", "cmd=set debug=0"]);
    expect(await tasks[0].ask("cmd=init pmi_version=1 pmi_subversion=1")).toMatch(
      /^cmd=response_to_init .* rc=0$/,
    );
    for (const [rank, task] of tasks.entries())
      await task.ask(`cmd=put kvsname=any key=k${rank} value=a=\xff${rank}`);
    expect(await tasks[1].get("k0")).toBeUndefined();
    expect(await barrier(tasks)).toEqual(Array(3).fill("cmd=barrier_out"));
    expect([await tasks[1].get("k2"), await tasks[2].get("k1")]).toEqual(["a=\xff2", "a=\xff1"]);
    expect(await tasks[1].ask("cmd=finalize")).toBe("cmd=finalize_ack");
    tasks[2].send("cmd=abort exitcode=7\n");
    await expect
      .poll(() => events.toSorted())
      .toEqual(["abort 2 7", "finalize 1", "init 0", "init 1", "init 2"]);
  });

  test.each([
    ["block", [0, 0, 1, 1, 2], "(vector,(0,2,2),(2,1,1))"],
    ["cyclic", [0, 1, 2, 0, 1], "(vector,(0,3,1),(0,2,1))"],
    ["arbitrary", [1, 0, 0, 1], "(vector,(0,1,1),(1,1,2),(0,1,1))"],
    ["very long", Array.from({ length: 300 }, (_, task) => task % 2), undefined],
  ])("the mapping of the %s layout covers every task or is left out", async (_, podOfTask, mapping) => {
    const [variables] = await (await startServers()).open(podOfTask);
    expect(await (await joinByPmi1(variables)).get("PMI_process_mapping")).toBe(mapping);
    expect(variables.I_MPI_NODEMAP_ALGORITHM).toBe(mapping ? "pmi_process_mapping" : "pmi_alltoall");
  });

  test("a task's next program neither disturbs the last one nor sees its keys", async () => {
    const variables = await (await startServers()).open([0, 0]);
    const first = await Promise.all(variables.map(joinByPmi1));
    for (const key of ["both", "first"]) await first[0].ask(`cmd=put key=${key} value=old`);
    await barrier(first);
    await first[0].ask("cmd=finalize");
    const early = await joinByPmi1(variables[0]);
    expect(await early.ask("cmd=get_my_kvsname")).not.toBe(await first[1].ask("cmd=get_my_kvsname"));
    await early.ask("cmd=put key=both value=new");
    expect([await early.get("first"), await first[1].get("both")]).toEqual([undefined, "old"]);
    await first[1].ask("cmd=finalize");
    const late = await joinByPmi1(variables[1]);
    await barrier([early, late]);
    expect([await late.get("first"), await late.get("both")]).toEqual([undefined, "new"]);
  });

  test("what is not supported gets an error", async () => {
    const task = await joinByPmi1((await (await startServers()).open([0]))[0]);
    expect(await task.ask("cmd=publish_name service=a port=b")).toMatch(/^cmd=publish_result rc=-1/);
    const block = (number) => `mcmd=spawn\nnprocs=1\ntotspawns=2\nspawnssofar=${number}\nendcmd`;
    expect(await task.ask(`${block(1)}\n${block(2)}`)).toMatch(/^cmd=spawn_result rc=-1/);
    expect(await task.ask("cmd=get_universe_size")).toBe("cmd=universe_size size=1");
  });
});

describe("PMIx", () => {
  test("a task is told the world's size, its pod's tasks and its local rank", async () => {
    const task = await joinByPmix((await (await startServers()).open([0, 1, 0, 1, 1]))[3]);
    const { body } = await task.ask(0);
    expect(body).toContain(string("pmix.job.size") + int(14, 2) + int(5));
    expect(body).toContain(string("pmix.lpeers") + int(3, 2) + string("1,3,4"));
    const own = body.split("pmix.pblob")[4];
    expect(own).toContain(one(int(3)) + one(string("pmix.hname") + int(3, 2) + string("pod-1")));
    expect(own).toContain(string("pmix.lrank") + int(13, 2) + int(1, 2));
  });

  test("after a fence, a task gets its neighbours' local entries and the other pods' remote ones", async () => {
    const { open, events } = await startServers();
    const tasks = await Promise.all((await open([0, 1, 0])).map(joinByPmix));
    for (const [rank, task] of tasks.entries()) await task.commit(`near\0${rank}`, `far\xff${rank}`);
    await tasks[1].commit("", " and more");
    expect(await tasks[0].get(1)).toMatchObject(notFound);
    for (const answer of await Promise.all(tasks.map((task) => task.fence()))) expect(answer.status).toBe(0);
    expect((await tasks[0].get(2)).body.slice(-10)).toBe(`${int(2)}near\x002`);
    expect((await tasks[0].get(1)).body.slice(-18)).toBe(`${int(1)}far\xff1 and more`);
    expect(await tasks[0].get(3)).toMatchObject(notFound);
    await tasks[1].ask(1, one(int(-3)));
    await tasks[2].ask(5);
    await expect.poll(() => events.slice(3)).toEqual(["abort 1 -3", "finalize 2"]);
  });

  test("a request during the first fence is answered after it, and others are not held up", async () => {
    const [early, late] = await Promise.all((await (await startServers()).open([0, 1])).map(joinByPmix));
    early.post(3, early.ranks([0, 1]));
    early.post(4, one(string(early.name)) + one(int(1)));
    expect(await early.ask(13)).toMatchObject({ tag: 103, status: 0 });
    await late.commit("", "far");
    await late.fence();
    expect(await early.receive()).toMatchObject({ tag: 101, status: 0 });
    expect(await early.receive()).toMatchObject({ tag: 102, body: expect.stringMatching(/far$/) });
  });

  test("what is not supported gets an error", async () => {
    const task = await joinByPmix((await (await startServers()).open([0, 0, 0]))[0]);
    expect(await task.fence([0, 1])).toMatchObject(notSupported);
    for (const command of [6, 9, 24, 200]) expect(await task.ask(command)).toMatchObject(notSupported);
  });

  test("closing a world cuts off its tasks, and removes its folder and shared memory but no other file", async () => {
    const { open, close, folder } = await startServers();
    const [variables] = await open([0]);
    expect(readdirSync(folder)).toEqual([]);
    const task = await joinByPmix(variables);
    await task.ask(0);
    expect(readdirSync(`${folder}/pod-0`)).toHaveLength(1);
    const files = [`/dev/shm/muster-test-${variables.PMIX_NAMESPACE}`, `${folder}/other`];
    onTestFinished(() => rmSync(files[0], { force: true }));
    for (const file of files) {
      writeFileSync(file, "");
      await task.ask(
        18,
        one(size(0)) + one(size(1)) + one(string("pmix.reg.cleanup") + int(0) + int(3, 2) + string(file)),
      );
    }
    await close(variables);
    expect(await task.ended()).toBe("");
    expect([readdirSync(`${folder}/pod-0`), ...files.map(existsSync)]).toEqual([[], false, true]);
    expect((await joinByPmi1(variables)).greeting[0]).toBeUndefined();
  });
});

test("worlds that are open side by side share nothing", async () => {
  const { open } = await startServers();
  const [a, b] = [await joinByPmi1((await open([0]))[0]), await joinByPmi1((await open([0]))[0])];
  await a.ask("cmd=put key=k value=v");
  await barrier([a, b]);
  expect([await a.get("k"), await b.get("k")]).toEqual(["v", undefined]);
});

test("a fence that cannot reach the other pods fails", async () => {
  const [first, second] = await (await startServers()).open([0, 1], true);
  expect(await (await joinByPmi1(first)).ask("cmd=barrier_in")).toBeUndefined();
  expect(await (await joinByPmix(second)).fence()).toMatchObject({ status: -25 });
});

test("a stranger or garbled input loses only its own connection", async () => {
  const { open, events } = await startServers();
  const [own, neighbour, remote] = await open([0, 0, 1]);
  const name = own.PMIX_NAMESPACE;
  const task = await joinByPmi1(own);
  const greetings = [
    ["cmd=initack pmiid=\n", ""],
    [`cmd=initack pmiid=${own.PMI_ID}\n`, ""],
    [`cmd=initack pmiid=${remote.PMI_ID}\n`, ""],
    ["c".repeat(10_000), ""],
    ["GET / HTTP/1.1\r\n\r\n", ""],
    ["\xff".repeat(16), ""],
    [`${int(-1, 8)}\x03${int(0, 7)}abc`, ""],
    [pmixGreeting("other", 1), int(-46)],
    [pmixGreeting(name, 0), int(-46)],
    [pmixGreeting(name, 3), int(-46)],
    [pmixGreeting(name, 1, 3), int(-47)],
  ];
  for (const [greeting, answer] of greetings) {
    const stranger = dial(own);
    stranger.send(greeting);
    expect(await stranger.ended(), greeting).toBe(answer);
  }
  await expect.poll(() => events).toEqual(["init 0"]);
  const puts = Array.from({ length: 600 }, (_, key) => `cmd=put key=${key} value=${"v".repeat(8000)}\n`);
  const misdeeds = [
    [joinByPmi1, (client) => client.send("no command\n")],
    [joinByPmi1, (client) => client.send(puts.join(""))],
    [joinByPmix, (client) => client.send(int(0, 8) + int(2 ** 31) + int(0))],
    [joinByPmix, (client) => client.post(3, one(size(2 ** 40)) + int(-1))],
    [joinByPmix, (client) => client.post(2, one("\x01") + one(`\x01${size(99)}`))],
    [joinByPmi1, (client) => client.send("cmd=barrier_in\n".repeat(17))],
  ] as const;
  for (const [join, misbehave] of misdeeds) {
    const client = await join(neighbour);
    misbehave(client);
    await client.ended();
  }
  await expect.poll(() => events).toHaveLength(1 + misdeeds.length);
  expect(await task.ask("cmd=get_appnum")).toBe("cmd=appnum appnum=0");
});
