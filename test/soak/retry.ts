import { setTimeout } from "node:timers/promises";
import { hasStatus, isTransient } from "../../src/kube/errors.ts";

/** Repeats a request of the soak's own until it has an answer, since another fault may be restarting the API server. */
export async function retrying(request) {
  for (const deadline = Date.now() + 120_000; ; await setTimeout(500)) {
    try {
      return await request();
    } catch (error) {
      if (!isTransient(error) || Date.now() > deadline) throw error;
    }
  }
}

/** Makes a site's requests outlast a restart of the API server. */
export function retryRequests(site) {
  for (const method of ["get", "list", "patch", "add"]) {
    const request = site[method].bind(site);
    site[method] = (...args) => retrying(() => request(...args));
  }
  const { add } = site;
  // The first try may have created the object, although its answer was lost.
  site.add = (kind, name, fields) =>
    add(kind, name, fields).catch((error) =>
      hasStatus(error, 409) ? site.get(kind, name) : Promise.reject(error),
    );
}
