import type * as z from "zod";
import type { Commands } from "./commands.ts";
import type { Child } from "./controller/children.ts";
import type { CreateReconciler } from "./controller/reconciler.ts";
import type { KubeObject } from "./kube/objects.ts";
import type { PolicyRule } from "./kube/rbac.ts";
import type { Checker, Neighbour } from "./manifests/checker.ts";
import type { Reporter } from "./report/report.ts";
import type { AdmissionPolicy } from "./schema/admission.ts";
import type { CustomResource } from "./schema/custom-resource.ts";
import type { View } from "./terminal/view.ts";

/**
 * All that the rest of Muster needs to know of one kind of work. Every command loads this object, so the parts that
 * only some commands need are behind functions that import them.
 */
export interface Kind {
  /** The name of its controller, as `--controllers` takes it. */
  name: string;
  /** The custom resource that users write. */
  api: CustomResource;
  /** The custom resources that only its controller writes. */
  childApis: CustomResource[];
  /** Set for a kind that exists to serve other work. Commands list it last, and leave it out of their summaries. */
  isSupporting?: boolean;
  /**
   * Set for a kind whose CRD may be missing, or may still be upstream's, in a cluster that is upgraded. `install` and
   * the operator then skip the kind, and print a message that says so.
   */
  isOptional?: boolean;
  /** The names of the other controllers that an object's descendants need. `muster run` runs those too. */
  descendants?(object: KubeObject): string[];
  /**
   * Set for a kind of template: the keys under which a spec names one. `run` counts the templates that work names among
   * that work's inputs.
   */
  referenceKeys?: RegExp;
  /** How `validate` and `run` check a manifest. */
  checker: Checker;
  /**
   * All that its controller does in the namespaces that it serves. The shared loop needs `list` and `watch` on every
   * cached resource, `patch` on the kind's status, `create` on Events, and `delete` on the kind if it has `expiresAt`.
   */
  rights: PolicyRule[];
  /** The names of other projects' CRDs whose presence its controller checks. */
  readsCrds?: string[];
  /** The policies that keep an author from gaining the controller's rights. They are installed before the CRD. */
  admission: AdmissionPolicy[];
  /** The operator that must have stopped before Muster takes the CRD over, if there is one. */
  upstream: Upstream | undefined;
  reference: ReferencePage;
  /** It is `undefined` for a kind that is only read, and has no view either. */
  loadController: (() => Promise<CreateReconciler>) | undefined;
  /** How `run`, `status` and `logs` show it. */
  loadView: (() => Promise<View>) | undefined;
  /** What `report` says of it. A kind that has a view has this too. */
  loadReporter: (() => Promise<Reporter>) | undefined;
  /** Its own commands, and its part in those that serve every kind. */
  commands?: Commands;
  /** How `render` gets its children. It is `undefined` if they depend on what is in the cluster. */
  loadRenderer: (() => Promise<Renderer>) | undefined;
}

/** Gives the children of a manifest that the kind's checker has passed, unless they need an object that `others` lacks. */
export type Renderer = (
  object: KubeObject & { spec: unknown },
  options: { clusterDomain?: string; others: Neighbour[] },
) => Child[] | undefined;

/** How to recognise another operator that serves the same API. */
export interface Upstream {
  name: string;
  image: RegExp;
  /** The name of its Lease, which finds a copy that runs outside the cluster, or from an image of another name. */
  lease?: string;
}

/** The parts of the kind's page in `docs/reference` that its schema does not give. */
export interface ReferencePage {
  /** A sentence for the top of the page, usually about what can be edited. */
  note: string;
  /** The fields to list, if not the whole spec. */
  spec?: z.ZodType;
  /** Sections for some of the fields, each with a pattern for their paths. */
  sections?: Record<string, RegExp>;
  /** Tables of reasons and their meanings, by the heading of their first column. */
  reasons: Record<string, Record<string, string>>;
}
