import { join } from "node:path";
import { stringify } from "smol-toml";
import { containerdSocket, images } from "./layout.ts";
import machineScript from "./machine.sh";
import { addressPlans, bridge, controlPlaneAddress } from "./network.ts";
import { type Machine, nodesOf, type Settings } from "./settings.ts";
import { isRoot } from "./user-namespace.ts";

/** runc starts a container without cgroups only if it is told that it is rootless. */
const runcWithoutCgroups = '#!/bin/sh\nexec runc --rootless=true "$@"\n';

function containerd({ folder, programs, snapshotter, whyNoLimits }: Settings, node: Machine): string {
  const options = whyNoLimits ? { BinaryName: `${folder}/runc-without-cgroups` } : {};
  return stringify({
    version: 2,
    disabled_plugins: ["io.containerd.internal.v1.opt"],
    plugins: {
      "io.containerd.grpc.v1.cri": {
        sandbox_image: images.pause,
        restrict_oom_score_adj: true,
        disable_cgroup: whyNoLimits !== undefined,
        disable_apparmor: true,
        disable_hugetlb_controller: true,
        containerd: { snapshotter, runtimes: { runc: { runtime_type: "io.containerd.runc.v2", options } } },
        cni: { bin_dir: programs.cniPlugins, conf_dir: `${node.folder}/cni` },
      },
    },
  });
}

function kubelet({ folder, clusterDomain, ipFamily, nodes }: Settings): object {
  return {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    containerRuntimeEndpoint: `unix://${containerdSocket}`,
    authentication: { anonymous: { enabled: false }, x509: { clientCAFile: `${folder}/ca.crt` } },
    authorization: { mode: "Webhook" },
    tlsCertFile: `${folder}/server.crt`,
    tlsPrivateKeyFile: `${folder}/server.key`,
    clusterDNS: [controlPlaneAddress(ipFamily)],
    clusterDomain,
    resolvConf: "",
    maxPods: 250,
    // The kubelet renews its Lease four times in this period, so a busy node can miss several and still be Ready.
    ...(nodes > 1 && { nodeLeaseDurationSeconds: 12 }),
    volumePluginDir: "/var/lib/kubelet/volume-plugins",
    // This enforces an emptyDir's sizeLimit. Without root, the kubelet may be unable to measure the disk.
    localStorageCapacityIsolation: isRoot,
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
  };
}

function kubeProxy({ folder }: Settings): object {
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

function corefile({ folder, clusterDomain, dnsCacheSeconds, ipFamily }: Settings): string {
  return `.:53 {
  bind ${controlPlaneAddress(ipFamily)}
  errors
  kubernetes ${clusterDomain} in-addr.arpa ip6.arpa {
    kubeconfig "${folder}/internal.kubeconfig" muster-sandbox
    pods insecure
    ttl ${dnsCacheSeconds || 5}
  }
  ${dnsCacheSeconds > 0 ? `cache ${dnsCacheSeconds}` : ""}
}
`;
}

function podNetwork({ ipFamily, nodes }: Settings, { index }: Machine): object {
  const plans = addressPlans[ipFamily];
  const ranges = plans.map(({ subnet, address }) => {
    const block = nodes > 1 ? { rangeStart: address(index, 2), rangeEnd: address(index, 254) } : {};
    return [{ subnet, gateway: address(index, 1), ...block }];
  });
  const ipam = {
    type: "host-local",
    ranges,
    routes: plans.map(({ defaultRoute }) => ({ dst: defaultRoute })),
  };
  return {
    cniVersion: "0.4.0",
    name: "pods",
    plugins: [{ type: "bridge", bridge, isGateway: true, hairpinMode: true, ipam }],
  };
}

/** The scripts and configuration files of all machines, by absolute path. */
export function configFiles(settings: Settings): Record<string, string> {
  const files = {
    [join(settings.folder, "machine.sh")]: machineScript,
    [join(settings.folder, "runc-without-cgroups")]: runcWithoutCgroups,
    [join(settings.folder, "Corefile")]: corefile(settings),
  };
  for (const node of nodesOf(settings)) {
    files[join(node.folder, "containerd.toml")] = containerd(settings, node);
    files[join(node.folder, "kubelet.json")] = JSON.stringify(kubelet(settings));
    files[join(node.folder, "kube-proxy.json")] = JSON.stringify(kubeProxy(settings));
    files[join(node.folder, "cni/pods.conflist")] = JSON.stringify(podNetwork(settings, node));
  }
  return files;
}
