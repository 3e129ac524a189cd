import { writeFileSync } from "node:fs";
import { pods } from "../../src/kube/resources.ts";
import { images } from "./specs.ts";
import { until } from "./until.ts";

/** Has a pod of no job connect to each [address, port] and send `bytes`. It resolves with the ports that did not hang up before it spoke. */
export async function tryFromOutside(site, targets, bytes = "") {
  writeFileSync(site.path("greeting"), bytes);
  const tries = targets.map(
    ([address, port]) =>
      `timeout 8 bash -c 'exec 3<>/dev/tcp/${address}/${port} && { read -rN 1 -t 3 <&3; [ $? != 1 ]; } && echo ${port} >>/shared/reached && cat /shared/greeting >&3 && cat <&3' &`,
  );
  const command = ["bash", "-c", `${tries.join("\n")}\nwait; touch /shared/tried`];
  const volumeMounts = [{ name: "shared", mountPath: "/shared" }];
  await site.add(pods, "outsider", {
    spec: {
      restartPolicy: "Never",
      containers: [{ name: "main", image: images.mpi, command, volumeMounts }],
      volumes: [{ name: "shared", hostPath: { path: site.path("") } }],
    },
  });
  await until(() => site.has("tried"));
  return new Set(site.lines("reached").map(Number));
}
