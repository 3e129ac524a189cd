/** The names, labels and limits of Calls. Users script against them. */

/** The label on a VirtualObject or a run that holds the name of the Call that owns it. */
export const callLabel = "muster/call";

/**
 * The annotation that the author of a repeating Call sets to have the Call checked again, after the admission policy
 * was recreated.
 */
export const admittedAnnotation = "muster/admitted";

/**
 * The name of the ValidatingAdmissionPolicy, and of its binding, that stops users from gaining `pods/exec`
 * through a Call.
 */
export const execPolicyName = "muster-call-exec";

export const maximumJobs = 2_000;
