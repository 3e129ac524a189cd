import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { run } from "../../src/sandbox/commands.ts";
import { sandbox } from "./site.ts";

const read = (name) => readFileSync(join(dirname(sandbox.kubeconfig), name), "utf8");

/** Runs a program in the sandbox's process, network and mount namespaces. */
function onNode(...command) {
  const { keeper, settings } = JSON.parse(read("state.json"));
  const spaces = Object.entries({ pid: "pid_for_children", net: "net", mount: "mnt" }).map(
    ([flag, name]) => `--${flag}=/proc/${keeper.pid}/ns/${name}`,
  );
  const { bin, nodeEnv } = settings.programs;
  return run("nsenter", [...spaces, ...command], { env: { ...nodeEnv, PATH: `${bin}:${nodeEnv.PATH}` } });
}

const containerd = (...words) => onNode("ctr", "-n", "k8s.io", ...words);

export function killContainer({ status }) {
  return containerd(
    "tasks",
    "kill",
    "--signal",
    "KILL",
    status.containerStatuses[0].containerID.split("//")[1],
  );
}

/** Kills the process that holds a pod's namespaces, as a restart of its node would. */
export async function killPodSandbox({ metadata }) {
  const filter = `labels."io.kubernetes.pod.uid"==${metadata.uid},labels."io.cri-containerd.kind"==sandbox`;
  const id = await containerd("containers", "list", "--quiet", filter);
  await containerd("tasks", "kill", "--signal", "KILL", id.trim());
}

/**
 * Cuts a pod off the network, as the loss of its node would. `index` is the ifindex of its link on the node. It resolves
 * with a function that plugs the pod in again.
 */
export async function unplug(index) {
  const links = JSON.parse(await onNode("ip", "-json", "link"));
  const { ifname } = links.find(({ ifindex }) => ifindex === Number(index));
  await onNode("ip", "link", "set", ifname, "down");
  return () => onNode("ip", "link", "set", ifname, "up");
}

/**
 * Kills the API server and the controller manager, which the sandbox then restarts. They go together because a
 * controller manager that outlives the API server can act on stale caches, and so repeat or stall a Job's pods.
 * docs/operations.md lists that among the limits.
 */
export function killControlPlane() {
  const pids = ["kube-controller-manager", "kube-apiserver"].map((name) => read(`logs/${name}.pid`));
  return onNode("bash", "-c", `kill -KILL ${pids.join(" ")} || true`);
}

/** Kills the kubelet, which the sandbox then restarts. Containers go on, but every exec is cut. */
export function killKubelet() {
  return onNode("bash", "-c", `kill -KILL ${read("logs/kubelet.pid")}`);
}

export async function compactEtcd() {
  const { header } = JSON.parse(await onNode("etcdctl", "get", "none", "--write-out=json"));
  await onNode("bash", "-c", `etcdctl compact ${header.revision} 2>&1 | grep -q compacted`);
}
