import { stringify } from "smol-toml";
import { containerdSocket, images, network } from "./layout.ts";
import type { Programs } from "./programs.ts";

export interface NodeSettings {
  /** The sandbox's own folder, in which every component runs. */
  folder: string;
  programs: Programs;
  clusterDomain: string;
  dnsCacheSeconds: number;
  snapshotter: "overlayfs" | "native";
}

function containerd({ folder, programs, snapshotter }: NodeSettings): string {
  return stringify({
    version: 2,
    disabled_plugins: ["io.containerd.internal.v1.opt"],
    plugins: {
      "io.containerd.grpc.v1.cri": {
        sandbox_image: images.pause,
        restrict_oom_score_adj: true,
        disable_cgroup: true,
        disable_apparmor: true,
        disable_hugetlb_controller: true,
        containerd: { snapshotter },
        cni: { bin_dir: programs.cniPlugins, conf_dir: `${folder}/cni` },
      },
    },
  });
}

function kubelet({ folder, clusterDomain }: NodeSettings): object {
  return {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    containerRuntimeEndpoint: `unix://${containerdSocket}`,
    authentication: { anonymous: { enabled: false }, x509: { clientCAFile: `${folder}/ca.crt` } },
    authorization: { mode: "Webhook" },
    tlsCertFile: `${folder}/server.crt`,
    tlsPrivateKeyFile: `${folder}/server.key`,
    clusterDNS: [network.node],
    clusterDomain,
    resolvConf: "",
    maxPods: 250,
    volumePluginDir: "/var/lib/kubelet/volume-plugins",
    // The settings below stop the kubelet from changing the host's cgroups, sysctls, firewall and disk.
    featureGates: { KubeletInUserNamespace: true },
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    protectKernelDefaults: true,
    makeIPTablesUtilChains: false,
    failSwapOn: false,
    failCgroupV1: false,
    oomScoreAdj: 0,
    evictionHard: { "memory.available": "0%" },
    imageGCHighThresholdPercent: 100,
    localStorageCapacityIsolation: false,
  };
}

function kubeProxy({ folder }: NodeSettings): object {
  return {
    apiVersion: "kubeproxy.config.k8s.io/v1alpha1",
    kind: "KubeProxyConfiguration",
    clientConnection: { kubeconfig: `${folder}/internal.kubeconfig` },
    mode: "iptables",
    // Without masquerading, a reply from a pod on the same bridge would bypass the Service's iptables rules.
    iptables: { masqueradeAll: true, localhostNodePorts: false },
    // Zeros stop kube-proxy from changing the host's conntrack settings.
    conntrack: { maxPerCore: 0, min: 0, tcpEstablishedTimeout: "0s", tcpCloseWaitTimeout: "0s" },
    oomScoreAdj: 0,
  };
}

function corefile({ folder, clusterDomain, dnsCacheSeconds }: NodeSettings): string {
  return `.:53 {
  bind ${network.node}
  errors
  kubernetes ${clusterDomain} in-addr.arpa {
    kubeconfig "${folder}/internal.kubeconfig" muster-sandbox
    pods insecure
    ttl ${dnsCacheSeconds || 5}
  }
  ${dnsCacheSeconds > 0 ? `cache ${dnsCacheSeconds}` : ""}
}
`;
}

const podNetwork = {
  cniVersion: "0.4.0",
  name: "pods",
  plugins: [
    {
      type: "bridge",
      bridge: network.bridge,
      isGateway: true,
      hairpinMode: true,
      ipam: {
        type: "host-local",
        subnet: network.pods,
        gateway: network.node,
        routes: [{ dst: "0.0.0.0/0" }],
      },
    },
  ],
};

/** The components' configuration files, by path within the sandbox's folder. */
export function configFiles(settings: NodeSettings): Record<string, string> {
  return {
    "containerd.toml": containerd(settings),
    "kubelet.json": JSON.stringify(kubelet(settings)),
    "kube-proxy.json": JSON.stringify(kubeProxy(settings)),
    Corefile: corefile(settings),
    "cni/pods.conflist": JSON.stringify(podNetwork),
  };
}
