/** What users' programs and scripts ordinarily do, and must not be punished for. */
import { expect } from "vitest";
import { borrowMpi } from "../support/borrowed-mpi.ts";
import { writeTree } from "../support/desk.ts";
import { clusterTest, fluxTest, viewTest } from "../support/fixtures.ts";
import { running } from "../support/script.ts";
import { flux, images, mpich, plain, view } from "../support/specs.ts";

const printsAndCrashes = `import os, time
print("task", os.environ["MUSTER_TASK"], "was here")
open("/shared/printed-" + os.environ["MUSTER_POD_NAME"], "w").close()
while len([name for name in os.listdir("/shared") if name.startswith("printed-")]) < 2: time.sleep(0.1)
os.abort() if os.environ["MUSTER_TASK"] == "1" else time.sleep(600)`;

// Of the usual images, only Flux's has Python.
for (const [name, spec] of Object.entries({ Flux: flux, MPICH: mpich, plain })) {
  fluxTest(`what Python printed before a crash arrives under ${name}`, async ({ site }) => {
    const main = { image: images.flux, args: ["python3", "-c", printsAndCrashes], volumes: site.volumes };
    const { log, failure } = await site.complete(spec(main, { size: 2 }));
    expect(log.match(/task \d was here/g)?.sort()).toEqual(["task 0 was here", "task 1 was here"]);
    expect(failure).toMatchObject({ task: 1, output: expect.stringContaining("task 1 was here") });
  });
}

for (const [runtime, image, test, inTwoPods] of [
  ["mpich", images.mpi, clusterTest, "mpiexec -n 2"],
  ["openmpi", images.openmpi, clusterTest, "mpirun -n 2"],
  ["flux", images.flux, fluxTest, "flux run -N 2"],
]) {
  test(`a launcher script under ${runtime} is warned of only if it leaves a pod unused`, async ({ site }) => {
    writeTree(site.desk, { "serial.sh": "hostname", "parallel.sh": `${inTwoPods} mpi-hello` });
    const flags = ["--image", image, "--runtime", runtime, "--launcher", "-N", "2", "--script"];
    const [serial, parallel] = await Promise.all(
      ["serial.sh", "parallel.sh"].map((script) => site.atDesk("submit", ...flags, script).done),
    );
    expect([serial.code, parallel.code]).toEqual([0, 0]);
    expect(serial.stderr).toMatch(/warning: the launcher started no task in pod serial-\w+-1;/);
    expect(parallel.stderr).not.toContain("warning");
  });
}

clusterTest("a --pre that fails ends the job before its work", async ({ site }) => {
  const { code, stdout } = await site.submit("--pre false", "echo", "ran").done;
  expect([code, stdout, (await site.status()).reason]).toEqual([1, "", "HookFailed"]);
});

viewTest("the image's Python packages come before the view's, which fill the gaps", async ({ site }) => {
  const init = `view=$viewroot/lib/python3.11/site-packages image=/usr/lib/python3/dist-packages
    mkdir -p $view; echo 'print("view")' | tee $view/both.py >$view/extra.py; echo 'print("image")' >$image/both.py
    mkdir /tmp/own; echo 'print("customized")' >/tmp/own/sitecustomize.py`;
  const script =
    "python3 -c 'import both, extra' >seen; PYTHONPATH=$PYTHONPATH:/tmp/own python3 -c '' >>seen";
  expect((await site.complete(view({ ...running(site, script), commands: { init } }))).phase).toBe(
    "Succeeded",
  );
  expect(site.lines("seen")).toEqual(["image", "view", "customized"]);
});

viewTest("a view's flux-pmix is loaded for an Open MPI 5 program", async ({ site }) => {
  // The sandbox's view lacks the plugin, so an empty file stands where Spack puts it, which Flux then fails to load.
  const plugin = "/mnt/flux/view/lib/flux/shell/plugins/pmix.so";
  const main = {
    command: "/opt/conda/bin/other-hello",
    commands: { init: `mkdir -p $(dirname ${plugin}); : >${plugin}` },
  };
  const podTemplate = borrowMpi(images.openmpi, "/opt/conda");
  const { phase, log } = await site.complete(view(main, { tasks: 2, podTemplate }));
  expect([phase, log]).toEqual(["Failed", expect.stringContaining("loading rc file")]);
});

viewTest("a script of the largest size that is allowed runs", async ({ site }) => {
  const rawScript = "echo whole >/shared/ran\n".padStart(900 * 1024, "# filler\n").replace(/.*echo/, "echo");
  const { phase } = await site.complete(view({ commands: { rawScript }, volumes: site.volumes }));
  expect([phase, site.read("ran")]).toEqual(["Succeeded", "whole\n"]);
});
