import fc from "fast-check";
import { expect, it } from "vitest";
import { proxyFor } from "./proxy.ts";

const HTTPS_PROXY = "http://proxy.example:3128/";
const chosen = (server, env, proxyUrl) => proxyFor(new URL(server), proxyUrl, env)?.href;
const isDirect = (host, NO_PROXY) => !chosen(`https://${host}`, { HTTPS_PROXY, NO_PROXY });

it.each([
  ["api.corp.example", "", false],
  ["api.corp.example", "*", true],
  ["api.corp.example", "other, CORP.example", true],
  ["corp.example", "corp.example", true],
  ["mycorp.example", "corp.example", false],
  ["api.corp.example", ".corp.example", true],
  ["corp.example", ".corp.example", false],
  ["api.corp.example", "*.corp.example", true],
  ["corp.example", "*.corp.example", false],
  ["corp.example", "corp.example:443", true],
  ["corp.example:6443", "corp.example:443", false],
  ["10.96.0.1", "10.96.0.0/12", true],
  ["10.112.0.1", "10.96.0.0/12", false],
  ["10.96.0.1", "10.96.0.0/99", false],
  ["10.96.0.1:6443", "10.96.0.1:6443", true],
  ["[fd00::1]", "fd00::/8", true],
  ["[fd00::1]", "fd00:0::1", true],
  ["[fd00::1]:6443", "[fd00::1]:6443", true],
  ["[fd00::1]", "0.0.0.0/0", false],
  ["localhost", "", true],
  ["127.0.0.2", "", true],
  ["[::1]", "", true],
])("for %s with NO_PROXY=%s, going direct is %s", (host, list, expected) =>
  expect(isDirect(host, list)).toBe(expected),
);

it("proxy-url comes first, and then the variable for the server's scheme, in either case", () => {
  expect(chosen("https://localhost", { HTTPS_PROXY, NO_PROXY: "*" }, "socks5://a:1")).toBe("socks5://a:1");
  expect(chosen("https://c", { HTTPS_PROXY, https_proxy: "b:2" })).toBe(HTTPS_PROXY);
  expect(chosen("https://c", { HTTP_PROXY: "a:1", https_proxy: "b:2" })).toBe("http://b:2/");
  expect(chosen("http://c", { HTTPS_PROXY })).toBeUndefined();
  expect(() => chosen("https://c", { HTTPS_PROXY: "ftp://me:secret@a" })).toThrow(
    /^the proxy for https:\/\/c is no http, https or socks5 URL$/,
  );
});

it("a CIDR block covers the addresses that share its prefix, whatever else NO_PROXY lists", () => {
  const dotted = (number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join(".");
  const address = fc.integer({ min: 2 ** 31, max: 2 ** 32 - 1 });
  const junk = fc.string({ unit: fc.constantFrom(..."a0.:/[], %") });
  const property = fc.property(address, fc.nat(30), fc.nat(32), junk, (block, bit, prefix, other) => {
    const host = dotted(block ^ (1 << bit));
    expect(isDirect(host, `${other},${dotted(block)}/${prefix}`)).toBe(bit < 32 - prefix);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
