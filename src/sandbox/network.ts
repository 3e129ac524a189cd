/**
 * The sandbox's network is one Ethernet segment. Each machine has a bridge that its pods are plugged into, and
 * each node's bridge has one link to the control plane's.
 */

export const bridge = "pods0";
export const apiPort = 6443;

interface AddressPlan {
  subnet: string;
  prefixLength: number;
  defaultRoute: string;
  services: string;
  apiService: string;
  /** An address in the block of the machine with this index. Host 1 is the machine, and the rest are its pods. */
  address: (index: number, host: number) => string;
}

const ipv4: AddressPlan = {
  subnet: "10.88.0.0/16",
  prefixLength: 16,
  defaultRoute: "0.0.0.0/0",
  services: "10.96.0.0/16",
  apiService: "10.96.0.1",
  address: (index, host) => `10.88.${index}.${host}`,
};

const ipv6: AddressPlan = {
  subnet: "fd00:88::/64",
  prefixLength: 64,
  defaultRoute: "::/0",
  services: "fd00:96::/112",
  apiService: "fd00:96::1",
  address: (index, host) => `fd00:88::${index}:${host}`,
};

/** The address plans of each `--ip-family`. The first gives a pod, a node or a Service its first address. */
export const addressPlans = {
  ipv4: [ipv4],
  ipv6: [ipv6],
  "dual-ipv6-first": [ipv6, ipv4],
} as const;

export type IpFamily = keyof typeof addressPlans;

/** Where every machine and pod finds CoreDNS and the API server. It is an IPv4 address if the sandbox has any. */
export function controlPlaneAddress(family: IpFamily): string {
  return (family === "ipv6" ? ipv6 : ipv4).address(0, 1);
}

/** The API server's host and port, as a URL has them. */
export function apiEndpoint(family: IpFamily): string {
  const address = controlPlaneAddress(family);
  return `${family === "ipv6" ? `[${address}]` : address}:${apiPort}`;
}

export function machineAddresses(family: IpFamily, index: number): string[] {
  return addressPlans[family].map(({ address }) => address(index, 1));
}
