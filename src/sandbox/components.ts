import { basename, join } from "node:path";
import { addressPlans, apiPort, machineAddresses } from "./network.ts";
import type { Machine, Settings } from "./settings.ts";

export interface Component {
  name: string;
  program: string;
  args: string[];
  /**
   * Whether to start it only when the API server is ready. Started earlier, it would back off for a long
   * time.
   */
  needsApi: boolean;
}

type Flags = Record<string, string | number | boolean>;

const etcdUrl = "http://127.0.0.1:2379";

/**
 * These flags make Kubernetes notice a lost node after 15 seconds instead of 50, and evict its pods 30 seconds
 * later instead of 300. They also lift the limits on how fast it gives up on several nodes.
 */
const quickNodeLoss = {
  apiServer: { "default-unreachable-toleration-seconds": 30, "default-not-ready-toleration-seconds": 30 },
  controllerManager: {
    "node-monitor-grace-period": "15s",
    "node-monitor-period": "1s",
    "node-eviction-rate": 10,
    "secondary-node-eviction-rate": 10,
    "large-cluster-size-threshold": 0,
  },
};

function component(program: string, needsApi: boolean, flags: Flags): Component {
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  return { name: basename(program), program, args, needsApi };
}

export function nodeComponents({ folder, programs, ipFamily }: Settings, { index }: Machine): Component[] {
  return [
    component("containerd", false, { config: "containerd.toml" }),
    component(join(programs.bin, "kubelet"), true, {
      kubeconfig: join(folder, "internal.kubeconfig"),
      config: "kubelet.json",
      "node-ip": machineAddresses(ipFamily, index).join(),
    }),
    component(join(programs.bin, "kube-proxy"), true, { config: "kube-proxy.json" }),
  ];
}

export function controlPlaneComponents({ programs, clusterDomain, ipFamily, nodes }: Settings): Component[] {
  const plans = addressPlans[ipFamily];
  // A sandbox's only node cannot be lost, so it keeps Kubernetes' own patience.
  const nodeLoss = nodes > 1 ? quickNodeLoss : undefined;
  const controllerFlags = {
    kubeconfig: "internal.kubeconfig",
    "leader-elect": false,
    "secure-port": 0,
    "kube-api-qps": 200,
    "kube-api-burst": 400,
  };
  return [
    component(join(programs.bin, "etcd"), false, {
      "data-dir": "/run/etcd",
      // The defaults name localhost, which a host need not be able to resolve.
      "listen-client-urls": etcdUrl,
      "advertise-client-urls": etcdUrl,
      "listen-peer-urls": "http://127.0.0.1:2380",
      "heartbeat-interval": 10,
      "election-timeout": 100,
    }),
    component(join(programs.bin, "kube-apiserver"), false, {
      "etcd-servers": etcdUrl,
      "advertise-address": plans[0].address(0, 1),
      "secure-port": apiPort,
      "service-cluster-ip-range": plans.map(({ services }) => services).join(),
      "tls-cert-file": "server.crt",
      "tls-private-key-file": "server.key",
      "client-ca-file": "ca.crt",
      "authorization-mode": "RBAC",
      "allow-privileged": true,
      // This etcd cannot serve a list as a stream, and some Go clients would have every watch of theirs fail.
      "feature-gates": "WatchList=false",
      "service-account-issuer": `https://kubernetes.default.svc.${clusterDomain}`,
      "service-account-key-file": "server.crt",
      "service-account-signing-key-file": "server.key",
      "kubelet-certificate-authority": "ca.crt",
      "kubelet-client-certificate": "admin.crt",
      "kubelet-client-key": "admin.key",
      "kubelet-preferred-address-types": "InternalIP",
      ...nodeLoss?.apiServer,
    }),
    component(join(programs.bin, "kube-controller-manager"), true, {
      ...controllerFlags,
      "root-ca-file": "ca.crt",
      ...nodeLoss?.controllerManager,
    }),
    component(join(programs.bin, "kube-scheduler"), true, controllerFlags),
    component(join(programs.bin, "coredns"), true, { conf: "Corefile" }),
  ];
}
