/** The names, labels and limits of Calls. Users script against them. */

/** The label on a VirtualObject or a run that holds the name of the Call that owns it. */
export const callLabel = "muster/call";

export const annotations = {
  /** The scheduled time of this run of a repeating Call. */
  tick: "muster/tick",
  /** Tells a run of a repeating Call to stop, because the next run is due. */
  replaced: "muster/replaced",
} as const;

/**
 * The name of the ValidatingAdmissionPolicy, and of its binding, that stops users from gaining `pods/exec`
 * through a Call.
 */
export const execPolicyName = "muster-call-exec";

export const maximumJobs = 2_000;
