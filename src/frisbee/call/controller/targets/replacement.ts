import { controllerOf } from "../../../../controller/ownership.ts";
import { byName, type KubeObject, type Pod } from "../../../../kube/objects.ts";
import { pods, statefulSets } from "../../../../kube/resources.ts";
import { TerminalError, WaitError } from "../../../errors.ts";
import type { CallStatus } from "../../api/status.ts";
import type { CallPass } from "../context.ts";
import { containerFor, whyCannotExec } from "./container.ts";
import { livePods, rankTargets } from "./pods.ts";

/** How often a wait for a MiniCluster is renewed. While several jobs wait, only the pods are watched. */
const clusterPollMs = 10_000;

/** Finds the pods that stand in for those that are gone, during one pass. No pod is given to two jobs. */
export class Replacements {
  readonly #taken: Set<string>;
  #selected?: Promise<Pod[]>;
  #ranks?: Promise<KubeObject[]>;

  constructor(
    private readonly pass: CallPass,
    private readonly status: CallStatus,
  ) {
    const skipped = (status.skipped ?? []).map((entry) => entry.split(" ", 1)[0]!);
    this.#taken = new Set([...(status.results ?? []).map(({ target }) => target), ...skipped]);
  }

  /** The new pod for the job with this index, or why there will be none. `cause` says what became of its own. */
  async find(index: number, cause: string): Promise<KubeObject | WaitError | { gone: string }> {
    const { selector, miniCluster } = this.pass.compiled.spec;
    if (selector) return this.#amongSelected(index, cause);
    // A Service's pod is never created again.
    return miniCluster ? this.#ofRank(index) : { gone: cause };
  }

  async #amongSelected(index: number, cause: string): Promise<KubeObject | WaitError> {
    const { client, call, compiled } = this.pass;
    const { spec } = compiled;
    const selection = { kind: pods, namespace: call.metadata.namespace, labelSelector: compiled.selector };
    const mustBeReady = spec.notReady === "Wait" || spec.notReady === "Skip";
    const usable = (await (this.#selected ??= livePods(client, selection)))
      .filter((pod) => !whyCannotExec(pod, containerFor(spec, pod), mustBeReady))
      .sort(byName);
    // Each pod of a StatefulSet has data of its own, so only a pod of the same name can take its place.
    const isInterchangeable = (pod: Pod): boolean =>
      spec.pick === "one" || controllerOf(pod)?.kind !== statefulSets.kind;
    const found =
      usable.find(({ metadata }) => metadata.name === this.status.results?.[index]?.target) ??
      usable.find((pod) => !this.#taken.has(pod.metadata.name) && isInterchangeable(pod));
    if (!found) return new WaitError(`waiting for a new pod, since ${cause}`, { dependencies: [selection] });
    this.#taken.add(found.metadata.name);
    return found;
  }

  async #ofRank(index: number): Promise<KubeObject | WaitError | { gone: string }> {
    const { client, call, compiled } = this.pass;
    try {
      const ranks = await (this.#ranks ??= rankTargets(client, call.metadata.namespace ?? "", compiled));
      return ranks[index] ?? { gone: `the MiniCluster no longer has the rank ${index}` };
    } catch (error) {
      if (error instanceof TerminalError) return { gone: error.message };
      if (error instanceof WaitError)
        return new WaitError(error.message, { ...error.until, delayMs: clusterPollMs });
      throw error;
    }
  }
}
