import { readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import { configMaps } from "../../src/kube/resources.ts";

/** Creates an example's ConfigMap, and returns a function that gives its MiniCluster's spec with some changes. */
export async function prepareExample(site, name) {
  const [files, { spec }] = parseAllDocuments(readFileSync(`examples/${name}.yaml`, "utf8")).map((each) =>
    each.toJS(),
  );
  await site.add(configMaps, files.metadata.name, files);
  const [own] = spec.containers;
  return (main, more) => ({
    ...spec,
    ...more,
    containers: [{ ...own, ...main, volumes: { ...own.volumes, ...site.volumes } }],
  });
}
