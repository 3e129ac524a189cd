import { bytesOf, textOf } from "../protocol/bytes.ts";
import {
  formatNotice,
  longestProbeSeconds,
  type Notice,
  probeFailureThreshold,
  probePath,
  probePeriodSeconds,
} from "../protocol/notice.ts";
import { NoticeSender } from "./decide/notices.ts";
import type { Pod } from "./pod.ts";
import { orNothing } from "./system/host.ts";
import { now, poll, until } from "./system/loop.ts";
import { acceptAll, listenOnPort, Strangers } from "./system/network.ts";
import type { Stream } from "./system/stream.ts";

/** How long a pod that Kueue has admitted stays unready while it has not joined. */
const queuedPatienceMs = 20_000;
const longestRequest = 2048;
/** The kubelet makes one probe at a time. */
const mostHeld = 16;

/** The first line of an HTTP request, once all of its header has come. */
async function readRequest(stream: Stream): Promise<string | undefined> {
  let text = "";
  while (!text.includes("\r\n\r\n")) {
    const bytes = text.length < longestRequest ? await stream.read(longestRequest) : undefined;
    if (!bytes) return undefined;
    text += textOf(bytes);
  }
  return text.slice(0, text.indexOf("\r\n"));
}

/**
 * Answers the kubelet's readiness probe, which passes once the pod has joined the cluster. The probe of a pod that is
 * unready anyway is held until then, so the kubelet sees the join at once and records no failures before it.
 *
 * Kueue evicts a Job whose pods stay unready, though they may only be running a long hook or waiting for an upload. So a
 * pod of Kueue's that is slow to join passes, and says in a notice that it has not joined.
 */
export class Probe {
  readonly #sender = new NoticeSender();
  #failures = probeFailureThreshold;
  #held: Stream[] = [];
  #hasEverJoined = false;
  #joining: Notice = {};

  constructor(
    private readonly pod: Pod,
    /** What else the pod has to tell the operator. */
    private readonly currentNotice: () => Notice,
  ) {
    void this.#listen();
  }

  /** Two pods that are on one node's network cannot both have the port, and the first then answers for both. */
  async #listen(): Promise<void> {
    const strangers = new Strangers(256, 5000);
    let listener: number | undefined;
    await poll(() => (listener = orNothing(() => listenOnPort(this.pod.settings.probePort))), 2000);
    await acceptAll(listener!, (stream) => {
      void strangers.admit(stream, () => readRequest(stream)).then((request) => this.#serve(stream, request));
    });
  }

  async #serve(stream: Stream, request: string | undefined): Promise<void> {
    if (request?.startsWith(`GET ${probePath(this.pod.owner)} `) && (await this.#hold(stream))) {
      const [status, body = ""] = this.#answer();
      stream.write(
        bytesOf(`HTTP/1.1 ${status}\r\nContent-Length: ${body.length}\r\nConnection: close\r\n\r\n${body}`),
      );
      await stream.drained(5000);
    }
    stream.close();
  }

  get #isExcused(): boolean {
    return !this.#hasEverJoined && this.pod.isQueued;
  }

  /** Resolves with whether the probe is to be answered. The oldest that is held is dropped when there are too many. */
  async #hold(stream: Stream): Promise<boolean> {
    if (this.#failures === 0) await this.#awaitHeldFailure();
    if (this.#failures < probeFailureThreshold) return true;
    if (this.#held.push(stream) > mostHeld) this.#held.shift()!.close();
    const patienceMs = this.#isExcused ? queuedPatienceMs : longestProbeSeconds * 1000;
    await until(() => this.pod.isReady || stream.isClosed, patienceMs);
    this.#held = this.#held.filter((each) => each !== stream);
    return !stream.isClosed;
  }

  /**
   * A lead that holds the pods of failed work does not exit, so only a notice tells of the failure. The kubelet probes again
   * at once after a probe that has taken its whole period. So such a lead always has one open, and can answer at any time.
   */
  async #awaitHeldFailure(): Promise<void> {
    const { pod } = this;
    if (pod.isLead && pod.settings.holdSeconds && !pod.report.heldUntil)
      await until(() => pod.report.heldUntil ?? !pod.isReady, probePeriodSeconds * 1000);
  }

  #answer(): [status: string, body?: string] {
    const { pod } = this;
    this.#hasEverJoined ||= pod.isReady;
    if (!pod.isReady && !this.#isExcused) {
      this.#failures++;
      this.#sender.spend(now());
      return ["503 Service Unavailable"];
    }
    this.#failures = 0;
    if (!pod.isReady) this.#joining = { joiningSince: pod.introduction.startedAt };
    else if (this.#joining.joiningSince) this.#joining = { joinedSince: now() };
    const { earlierAttempts } = pod.report;
    const notice = this.#sender.next({ ...this.#joining, ...this.currentNotice(), earlierAttempts }, now());
    return notice ? ["300 Multiple Choices", formatNotice(notice)] : ["200 OK"];
  }
}
