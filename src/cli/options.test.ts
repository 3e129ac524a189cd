import { InvalidArgumentError } from "commander";
import fc from "fast-check";
import { expect, it } from "vitest";
import { forAll, textOf, unlessRefused } from "../../test/support/properties.ts";
import { quantity } from "../schema/fields.ts";
import { listenAddress, quantities } from "./options.ts";

it("an address to listen on is read back, unless its port is too high", () => {
  const host = fc.oneof(fc.constant(""), fc.ipV4(), fc.ipV6(), fc.domain());
  forAll(300, host, fc.nat(99_999), (host, port) => {
    const text = `${host.includes(":") ? `[${host}]` : host}:${port}`;
    expect(unlessRefused(InvalidArgumentError, () => listenAddress(text))).toEqual(
      port < 65_536 ? { host: host || undefined, port } : undefined,
    );
  });
});

it("resources are refused, or are quantities that Kubernetes takes", () => {
  const outcomes = new Set();
  forAll(1000, textOf([..."110.=mMKk", "Mi", "ki"], 3), (amount) => {
    const read = unlessRefused(InvalidArgumentError, () => quantities(`cpu=1,memory=${amount}`));
    outcomes.add(!!read);
    if (read) expect(read).toEqual({ cpu: "1", memory: quantity.parse(amount) });
  });
  expect(outcomes.size).toBe(2);
});
