export const controllerNames = ["minicluster", "call", "service", "batch"] as const;

export type ControllerName = (typeof controllerNames)[number];
