import fc from "fast-check";
import { parse } from "smol-toml";
import { expect, it } from "vitest";
import { planOf } from "../../../../test/support/plans.ts";
import { forAll } from "../../../../test/support/properties.ts";
import { brokerConfig, hostlist } from "./broker-config.ts";

const numbered = (count, name) => Array.from({ length: count }, (_, index) => name(index));

/** The hosts of a list in the form of Flux's RFC 29, where each pair of brackets holds one range. */
function hostsIn(list) {
  return list.split(",").flatMap((entry) => {
    const [, prefix, first, last] = /^(.*)\[(\d+)-(\d+)\]$/.exec(entry) ?? [];
    return prefix ? numbered(last - first + 1, (index) => `${prefix}${Number(first) + index}`) : [entry];
  });
}

const entriesOf = (plan) => parse(brokerConfig(plan)).bootstrap.hosts.map(({ host }) => host);
const size = fc.integer({ min: 1, max: 12 });

it("the host list and the brokers' configuration name every pod once, in order of rank", () => {
  forAll(100, size, fc.array(size, { maxLength: 3 }), (own, remotes) => {
    const clusters = remotes.map((size, index) => ({ name: `r${index}`, size }));
    const plan = planOf({ size: own, flux: { bursting: { clusters } } });
    const expected = [{ name: "c", size: own }, ...clusters].flatMap(({ name, size }) =>
      numbered(size, (index) => `${name}-${index}`),
    );
    expect(hostsIn(hostlist(plan))).toEqual(expected);
    expect(entriesOf(plan).flatMap(hostsIn)).toEqual(expected);
  });
});

it("the lead is the first host of a list that the user wrote", () => {
  const ranges = fc.constantFrom(["", ""], ["[3]", "3"], ["[007-010]", "007"], ["[5,1-2]", "5"]);
  const suffix = fc.constantFrom("", "-ib", ".site");
  forAll(100, ranges, suffix, fc.constantFrom("", ",b", ",b[0-1]"), ([range, number], end, others) => {
    const plan = planOf({ flux: { bursting: { hostlist: `a${range}${end}${others}` } } });
    expect(entriesOf(plan).at(-1)).toBe(`a${number}${end}`);
  });
});
