import { join } from "node:path";
import type { NodeSettings } from "./config-files.ts";
import { network } from "./layout.ts";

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

export function components({ programs, clusterDomain }: NodeSettings): Component[] {
  const component = (name: string, needsApi: boolean, flags: Flags): Component => ({
    name,
    program: name === "containerd" ? name : join(programs.bin, name),
    args: Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
    needsApi,
  });
  const kubeconfig = "internal.kubeconfig";
  const controllerFlags = {
    kubeconfig,
    "leader-elect": false,
    "secure-port": 0,
    "kube-api-qps": 200,
    "kube-api-burst": 400,
  };
  return [
    component("etcd", false, { "data-dir": "/run/etcd", "heartbeat-interval": 10, "election-timeout": 100 }),
    component("containerd", false, { config: "containerd.toml" }),
    component("kube-apiserver", false, {
      "etcd-servers": "http://127.0.0.1:2379",
      "advertise-address": network.node,
      "secure-port": network.apiPort,
      "service-cluster-ip-range": network.services,
      "tls-cert-file": "server.crt",
      "tls-private-key-file": "server.key",
      "client-ca-file": "ca.crt",
      "authorization-mode": "RBAC",
      "allow-privileged": true,
      "service-account-issuer": `https://kubernetes.default.svc.${clusterDomain}`,
      "service-account-key-file": "server.crt",
      "service-account-signing-key-file": "server.key",
      "kubelet-certificate-authority": "ca.crt",
      "kubelet-client-certificate": "admin.crt",
      "kubelet-client-key": "admin.key",
      "kubelet-preferred-address-types": "InternalIP",
    }),
    component("kubelet", true, { kubeconfig, config: "kubelet.json", "node-ip": network.node }),
    component("kube-controller-manager", true, { ...controllerFlags, "root-ca-file": "ca.crt" }),
    component("kube-scheduler", true, controllerFlags),
    component("kube-proxy", true, { config: "kube-proxy.json" }),
    component("coredns", true, { conf: "Corefile" }),
  ];
}
