import { join } from "node:path";
import { Cache } from "../../controller/cache.ts";
import type { Logger } from "../../controller/environment.ts";
import { Queue } from "../../controller/queue.ts";
import type { Client } from "../../kube/client.ts";
import { ignoring, messageOf } from "../../kube/errors.ts";
import { events } from "../../kube/resources.ts";
import { quantityValue } from "../../schema/fields.ts";
import { storageClasses } from "./class.ts";
import { createDisk, growDisk, removeDisk } from "./disks.ts";
import {
  type Claim,
  failureEvent,
  isGeneratedName,
  isProvisionedHere,
  nodeAwaitingVolume,
  persistentVolumes,
  refusalOf,
  requestOf,
  volumeClaims,
  volumeFor,
  volumeNameOf,
} from "./volumes.ts";

const bytesOf = (quantity = "0"): number => Math.ceil(quantityValue(quantity));

/** Creates, expands and deletes the sandbox's volumes. It runs in the control plane's supervisor. */
export class Provisioner {
  /** The keys are the names of volumes. */
  readonly #queue = new Queue({
    workers: 4,
    handle: (name) => this.#reconcile(name).then(() => undefined),
    isUrgent: () => false,
    onError: (volume, error) => this.log.error({ volume, error: messageOf(error) }, "volume not reconciled"),
  });
  readonly #claims = new Cache(volumeClaims, {
    ownerKey: volumeNameOf,
    onChange: (name) => this.#queue.add(name),
  });
  readonly #volumes = new Cache(persistentVolumes, {
    ownerKey: ({ metadata }) => metadata.name,
    onChange: (name) => this.#queue.add(name),
  });

  /** Each volume's disk is in `folder`, under the volume's name. */
  constructor(
    private readonly client: Client,
    private readonly folder: string,
    private readonly log: Logger,
  ) {}

  async start(signal: AbortSignal): Promise<void> {
    await Promise.all(
      [this.#claims, this.#volumes].map((cache) => cache.start(this.client, this.log, signal)),
    );
    this.#queue.start();
  }

  async #reconcile(name: string): Promise<void> {
    if (!isGeneratedName(name)) return;
    const path = join(this.folder, name);
    const claims = this.#claims.ownedBy(name);
    const [volume] = this.#volumes.ownedBy(name);
    if (!volume) return claims[0] ? this.#provision(claims[0], path) : removeDisk(path);
    if (!isProvisionedHere(volume)) return;
    if (volume.status?.phase === "Released" && volume.spec?.persistentVolumeReclaimPolicy === "Delete") {
      await removeDisk(path);
      return this.client.delete(persistentVolumes, volume);
    }
    const bound = claims.find(({ status }) => status?.phase === "Bound");
    if (bound) await this.#expand(bound, path);
  }

  async #provision(claim: Claim, path: string): Promise<void> {
    const node = nodeAwaitingVolume(claim);
    if (!node) return;
    const refusal = refusalOf(claim);
    if (refusal) return this.#reportFailure(claim, refusal);
    try {
      const storageClass = await this.client.get(storageClasses, {
        name: claim.spec?.storageClassName ?? "",
      });
      await createDisk(path, bytesOf(requestOf(claim)));
      const volume = volumeFor(claim, { node, path, reclaimPolicy: storageClass?.reclaimPolicy });
      this.#volumes.remember(await this.client.create(persistentVolumes, volume));
    } catch (error) {
      await this.#reportFailure(claim, messageOf(error));
      throw error;
    }
  }

  async #reportFailure(claim: Claim, reason: string): Promise<void> {
    await this.client.create(events, failureEvent(claim, reason, Date.now())).catch(ignoring(409));
  }

  /** The claim's status is written last, so that the room is there when a user sees the new capacity. */
  async #expand(claim: Claim, path: string): Promise<void> {
    const capacity = { storage: requestOf(claim) };
    if (bytesOf(capacity.storage) <= bytesOf(claim.status?.capacity?.storage)) return;
    await growDisk(path, bytesOf(capacity.storage));
    await this.client.patch(persistentVolumes, { name: volumeNameOf(claim) }, { spec: { capacity } });
    const { name, namespace, uid } = claim.metadata;
    const target = { name, namespace, subresource: "status" };
    this.#claims.remember(
      await this.client.patch(volumeClaims, target, { metadata: { uid }, status: { capacity } }),
    );
  }
}
