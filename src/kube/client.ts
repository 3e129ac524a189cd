import { Credentials } from "./credentials.ts";
import { ignoring } from "./errors.ts";
import { type KubeconfigSource, loadKubeconfig } from "./kubeconfig.ts";
import type { KubeObject } from "./objects.ts";
import { type Address, pathOf, type Resource } from "./resources.ts";
import { type Hooks, type Query, Transport } from "./transport.ts";

export interface Selection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** Asks for the objects' metadata alone. */
  metadataOnly?: boolean;
}

interface Page<T> {
  items: T[];
  metadata: { resourceVersion: string; continue?: string };
}

type Target = Address & { name: string };

const pageSize = 500;

/** The `Accept` header for a selection that wants metadata only. Other selections need no header. */
export function acceptHeader(
  { metadataOnly }: Selection,
  as = "PartialObjectMetadata",
): Record<string, string> {
  return metadataOnly ? { Accept: `application/json;as=${as};g=meta.k8s.io;v=v1,application/json` } : {};
}

/**
 * A Kubernetes client for any kind. Objects stay plain JSON, so fields that Muster does not know are kept.
 */
export class Client {
  constructor(readonly transport: Transport) {}

  static connect(source: KubeconfigSource): Client {
    return new Client(new Transport(new Credentials(loadKubeconfig(source))));
  }

  /** The namespace of the kubeconfig's context, or of this pod. */
  get namespace(): string {
    return this.transport.credentials.namespace;
  }

  /** Returns a client that shares this one's connections, and has these hooks too. */
  with(hooks: Hooks): Client {
    return new Client(new Transport(this.transport.credentials, { ...this.transport.hooks, ...hooks }));
  }

  close(): void {
    this.transport.credentials.close();
  }

  /** Resolves with `undefined` when there is no such object. */
  get<T extends KubeObject>(
    kind: Resource<T>,
    target: Target,
    returned: Selection = {},
  ): Promise<T | undefined> {
    const headers = acceptHeader(returned);
    return this.transport.json<T>({ path: pathOf(kind, target), headers }).catch(ignoring(404));
  }

  /** Lists objects a page at a time. All pages come from one consistent snapshot. */
  async *pages<T extends KubeObject>(
    kind: Resource<T>,
    { namespace, labelSelector, fieldSelector, metadataOnly }: Selection,
    signal?: AbortSignal,
  ): AsyncGenerator<Page<T>> {
    let token: string | undefined;
    do {
      const page = await this.transport.json<Page<T>>({
        path: pathOf(kind, { namespace }),
        query: { labelSelector, fieldSelector, limit: pageSize, continue: token },
        headers: acceptHeader({ metadataOnly }, "PartialObjectMetadataList"),
        signal,
      });
      yield { ...page, items: page.items ?? [] };
      token = page.metadata.continue;
    } while (token);
  }

  async list<T extends KubeObject>(kind: Resource<T>, selection: Selection = {}): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages(kind, selection)) items.push(...page.items);
    return items;
  }

  create<T extends KubeObject>(
    kind: Resource<T>,
    object: T,
    query?: Query,
    returned: Selection = {},
  ): Promise<T> {
    const path = pathOf(kind, { namespace: object.metadata.namespace });
    return this.transport.json({
      method: "POST",
      path,
      query,
      headers: acceptHeader(returned),
      body: withTypeMeta(kind, object),
    });
  }

  /** Fails with 409 unless the object's `resourceVersion` is still current. */
  replace<T extends KubeObject>(kind: Resource<T>, object: T): Promise<T> {
    const path = pathOf(kind, object.metadata);
    return this.transport.json({ method: "PUT", path, body: withTypeMeta(kind, object) });
  }

  /** Sends `patch` as a JSON patch if it is an array, and as a merge patch if it is an object. */
  patch<T extends KubeObject>(
    kind: Resource<T>,
    target: Target,
    patch: object,
    returned: Selection = {},
  ): Promise<T> {
    const type = Array.isArray(patch) ? "json-patch" : "merge-patch";
    const headers = { "Content-Type": `application/${type}+json`, ...acceptHeader(returned) };
    return this.transport.json({ method: "PATCH", path: pathOf(kind, target), headers, body: patch });
  }

  /** Applies an object with server-side apply. The server refuses unknown fields. */
  apply<T extends KubeObject>(kind: Resource<T>, object: T, query?: Query): Promise<T> {
    return this.transport.json({
      method: "PATCH",
      path: pathOf(kind, object.metadata),
      query: { fieldManager: "muster", force: true, fieldValidation: "Strict", ...query },
      headers: { "Content-Type": "application/apply-patch+yaml" },
      body: withTypeMeta(kind, object),
    });
  }

  /**
   * Deletes the object with this UID, never a later one of the same name. It is no error if the object is
   * gone.
   */
  delete(kind: Resource, object: KubeObject, gracePeriodSeconds?: number): Promise<void> {
    return this.#delete(kind, object, { propagationPolicy: "Background", gracePeriodSeconds });
  }

  /** Like `delete`, but Kubernetes keeps the object until all of its descendants, such as pods, have gone. */
  deleteInForeground(kind: Resource, object: KubeObject): Promise<void> {
    return this.#delete(kind, object, { propagationPolicy: "Foreground" });
  }

  /** Like `delete`, but only if nothing has changed the object since it was read. Resolves with whether it is gone. */
  deleteUnchanged(kind: Resource, { metadata }: KubeObject): Promise<boolean> {
    const { uid, resourceVersion } = metadata;
    const body = { propagationPolicy: "Background", preconditions: { uid, resourceVersion } };
    return this.transport
      .json({ method: "DELETE", path: pathOf(kind, metadata), body })
      .catch(ignoring(404))
      .then(() => true)
      .catch(ignoring(409))
      .then(Boolean);
  }

  async #delete(kind: Resource, { metadata }: KubeObject, options: object): Promise<void> {
    const body = { ...options, preconditions: { uid: metadata.uid } };
    await this.transport
      .json({ method: "DELETE", path: pathOf(kind, metadata), body })
      .catch(ignoring(404, 409));
  }
}

function withTypeMeta({ apiVersion, kind }: Resource, object: KubeObject): KubeObject {
  return { ...object, apiVersion, kind };
}
