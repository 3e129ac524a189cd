import type { Uplink } from "../link/uplink.ts";
import type { Pod } from "../pod.ts";
import { until } from "../system/loop.ts";
import type { ChannelRequest, SharingMessage } from "./messages.ts";
import { runSharer } from "./sharer.ts";
import { Tunnel } from "./tunnel.ts";

/** A worker agent's part in sharing. It starts the pod's sharer when a lead first calls on that. */
export function serveSharing(pod: Pod, uplink: Uplink): void {
  let tunnel: Tunnel | undefined;
  let served: Tunnel | undefined;
  let failure: Promise<string> | undefined;
  uplink.handle<SharingMessage>({
    "sharing-frame": (frame, { link }) => {
      if (tunnel?.link !== link || frame.channel > tunnel.channel) {
        tunnel?.close();
        tunnel = new Tunnel(link, frame.channel);
        failure ??= runSharer(pod);
        void failure.then((message) => link.send<SharingMessage>({ type: "sharing-failed", message }));
      }
      void Tunnel.deliver(tunnel, frame, link);
    },
  });
  uplink.watch({ onLeave: () => tunnel?.close() });
  pod.control.serve<ChannelRequest>("sharing-channel", async (_, sharer) => {
    await until(() => tunnel !== served);
    served = tunnel;
    await tunnel!.serve(sharer);
  });
}
