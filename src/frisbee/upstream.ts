/** How to recognise Frisbee's own controller in a cluster. */
export const frisbeeController = { name: "Frisbee's controller", image: /(^|\/)frisbee-operator([:@]|$)/ };

/** The kinds of Frisbee's API group that users do not give to Muster. */
export const unservedKinds = ["VirtualObject"];
