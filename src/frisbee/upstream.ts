/** How to recognise Frisbee's own controller in a cluster. */
export const frisbeeController = { name: "Frisbee's controller", image: /(^|\/)frisbee-operator([:@]|$)/ };

/** The kinds of Frisbee's API group that users do not give to Muster. */
export const unservedKinds = ["VirtualObject"];

/** Other projects have a Cluster or a Template too, so only an `apiVersion` that looks like Frisbee's is taken for a typo. */
export function isFrisbeeMistyped(apiVersion: string): boolean {
  return /frisbee/i.test(apiVersion) || apiVersion === "v1alpha1";
}
