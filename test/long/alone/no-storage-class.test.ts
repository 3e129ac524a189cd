import { expect, onTestFinished } from "vitest";
import { claims, pods, resource } from "../../../src/kube/resources.ts";
import { readTree, writeTree } from "../../support/desk.ts";
import { test } from "../../support/fixtures.ts";
import { client } from "../../support/site.ts";

const classes = resource("storage.k8s.io/v1", "StorageClass", "storageclasses");

const setDefault = (value) =>
  client.patch(
    classes,
    { name: "standard" },
    { metadata: { annotations: { "storageclass.kubernetes.io/is-default-class": value } } },
  );

test("with no default StorageClass a workspace uses its pod's disk, says so, and says when that is lost", async ({
  site,
}) => {
  onTestFinished(() => setDefault("true"));
  await setDefault("false");
  writeTree(site.desk, { input: "7\n" });
  expect(await site.submit("-d --upload input --download r", "cp", "input", "r").done).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(
      "has no claim, since the cluster has no default StorageClass; its pod stays up",
    ),
  });
  expect([(await site.ended()).results, await site.list(claims)]).toEqual(["stored", []]);
  expect((await site.atDesk("fetch", "c").done).code).toBe(0);
  expect(readTree(site.desk)).toEqual({ input: "7\n", r: "7\n" });

  const [server] = await site.list(pods, "muster/workspace");
  await client.delete(pods, server);
  expect(await site.atDesk("fetch", "c").done).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("the workspace has no files of c"),
  });
});
