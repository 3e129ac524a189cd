import { expect, it } from "vitest";
import { NoticeSender } from "./notices.ts";

const minute = 60_000;

it("each notice is sent once, and a first attempt that just runs needs none", () => {
  const sender = new NoticeSender();
  const serials = [undefined, 1, 2, 2, 3, 3].map((attempts) => sender.next({ attempts }, 0)?.serial);
  expect(serials).toEqual([undefined, undefined, 1, undefined, 2, undefined]);
});

it("notices are held back before the kubelet would drop their Events, and the newest is then sent", () => {
  const sender = new NoticeSender();
  const sent = Array.from({ length: 30 }, (_, at) => sender.next({ attempts: at + 2 }, minute)).filter(
    Boolean,
  );
  expect(sent).toHaveLength(10);
  expect([5, 6, 7].map((minutes) => sender.next({ attempts: 40 }, minutes * minute))).toEqual([
    undefined,
    { attempts: 40, serial: 11 },
    undefined,
  ]);
});

it("probes that have failed use up the allowance too, but for no longer than one Event's time", () => {
  const sender = new NoticeSender();
  for (let count = 0; count < 100; count++) sender.spend(0);
  expect([4, 5].map((minutes) => sender.next({ attempts: 2 }, minutes * minute)?.serial)).toEqual([
    undefined,
    1,
  ]);
});

it("the notice of a wait is sent again before its Event expires", () => {
  const sender = new NoticeSender();
  const serials = [0, 29, 31].map((minutes) => sender.next({ waitingSince: 1 }, minutes * minute)?.serial);
  expect(serials).toEqual([1, undefined, 2]);
});
