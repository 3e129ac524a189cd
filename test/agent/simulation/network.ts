/** One end of a simulated TCP connection. It is a `Carrier`. */
class Socket {
  isClosed = false;
  onMessage = () => undefined;
  onClose = () => undefined;
  /** What this end has sent and the other has yet to get. The end of the stream is `undefined`. */
  #inFlight = [];
  #isDue = false;
  #isCut = false;

  constructor(pod) {
    this.pod = pod;
    pod.sockets.add(this);
  }

  send(message) {
    if (!this.isClosed) this.#transmit(message);
  }

  close() {
    if (this.isClosed) return;
    this.isClosed = true;
    this.pod.sockets.delete(this);
    this.#transmit(undefined);
    this.pod.after(0, () => this.onClose());
  }

  /** Loses what is on its way. An end that is not told finds out when it next sends something. */
  cut() {
    const { random } = this.pod.world;
    for (const end of [this, this.peer]) {
      end.#isCut = true;
      if (random.chance(0.7)) end.pod.after(random.duration(100), () => end.close());
    }
  }

  #transmit(message) {
    this.#inFlight.push(message);
    if (!this.#isDue) this.#deliverLater();
  }

  /** TCP tries again for as long as a node is cut off, and each connection's next try comes in its own time. */
  #deliverLater() {
    const { clock, random, latency } = this.pod.world;
    const isBlocked = () => !this.pod.canReach(this.peer.pod);
    this.#isDue = true;
    clock.after(isBlocked() ? 500 + random.upTo(3000) : random.duration(latency), () => {
      if (!isBlocked())
        for (const message of this.#inFlight.splice(0, 1 + random.upTo(30))) this.#deliver(message);
      this.#isDue = false;
      if (this.#inFlight.length > 0) this.#deliverLater();
    });
  }

  #deliver(message) {
    if (this.#isCut || this.peer.isClosed) this.close();
    else if (message) this.peer.onMessage(message);
    else this.peer.close();
  }
}

/** The two ends of a new connection. */
export function connect(from, to) {
  const ends = [new Socket(from), new Socket(to)];
  [ends[0].peer, ends[1].peer] = [ends[1], ends[0]];
  return ends;
}

/** Passes a socket's messages to a link, as `carry` does. */
export function carry(link, socket, receivedByPeer) {
  socket.onMessage = (message) => link.receive(socket, message, socket.pod.now);
  socket.onClose = () => link.detach(socket, socket.pod.now);
  link.attach(socket, receivedByPeer, socket.pod.now);
}
