import { expect, it } from "vitest";
import { configMaps } from "../kube/resources.ts";
import { Cache } from "./cache.ts";

const object = (name, version, owner = "x") => ({
  metadata: { namespace: "n", name, resourceVersion: String(version), labels: { owner } },
});

function filled(...objects) {
  const changes = [];
  const cache = new Cache(configMaps, {
    ownerKey: ({ metadata }) => metadata.labels.owner,
    onChange: (key) => changes.push(key),
  });
  cache.accept({ type: "listed", objects, version: "10" });
  changes.length = 0;
  const see = (type, seen) => cache.accept({ type, object: seen, version: seen.metadata.resourceVersion });
  return { cache, changes, see, version: (name) => cache.get(`n/${name}`)?.metadata.resourceVersion };
}

it("an object that changes owner leaves one index for the other, and both owners hear", () => {
  const { cache, changes, see } = filled(object("a", 1));
  see("changed", object("a", 11, "y"));
  expect([cache.ownedBy("x").length, cache.ownedBy("y").length, changes]).toEqual([0, 1, ["x", "y"]]);
});

it("a new list replaces the old whole, and the owner of what vanished hears", () => {
  const { cache, changes, version } = filled(object("a", 1), object("b", 2, "y"));
  cache.accept({ type: "listed", objects: [object("a", 15)], version: "20" });
  expect([version("a"), version("b"), changes]).toEqual(["15", undefined, ["x", "y"]]);
});

it("our own write is read back, and outlasts older watch events", () => {
  const { cache, see, version } = filled(object("a", 1));
  cache.remember(object("a", 13));
  see("changed", object("a", 12));
  expect(version("a")).toBe("13");
  see("deleted", object("a", 14));
  expect(version("a")).toBeUndefined();
});

it("a late answer does not bring back what the watch has seen deleted", () => {
  const { cache, see, version } = filled();
  see("deleted", object("a", 12));
  cache.remember(object("a", 11));
  expect(version("a")).toBeUndefined();
});

it("version 1000 follows version 999", () => {
  const { cache, see, version } = filled();
  see("changed", object("a", 999));
  see("changed", object("a", 1000));
  cache.remember(object("a", 999));
  expect(version("a")).toBe("1000");
});
