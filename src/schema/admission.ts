/** A ValidatingAdmissionPolicy. Muster installs it with a binding of the same name, which denies what it refuses. */
export interface AdmissionPolicy {
  name: string;
  spec: object;
}

/** How long the API server is given to put a new policy in force. */
export const policyDelayMs = 2_000;
