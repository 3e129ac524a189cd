/** A message in a few words, such as `ended id=2 code=0 cause=own`. */
function describeMessage(message) {
  if (message.type === "event") return describeMessage(message.event);
  if (message.type === "attempt") return `attempt ${message.setup.attempt}`;
  if (message.type === "step") return `start a ${message.step.kind}`;
  const hidden = ["type", "member", "owner", "numbers", "startedAt", "at"];
  const fields = Object.entries(message).filter(
    ([name, value]) => value !== undefined && !hidden.includes(name),
  );
  const words = fields.map(
    ([name, value]) => `${name}=${typeof value === "object" ? JSON.stringify(value) : value}`,
  );
  return [message.type, ...words].join(" ");
}

/** What was said and done in one run. A message is noted when it arrives. */
export class Trace {
  #entries = [];

  constructor(clock) {
    this.clock = clock;
  }

  note(who, what) {
    this.#entries.push([this.clock.now, who, what]);
  }

  message(from, to, message) {
    this.note(`${from} → ${to}`, message);
  }

  toString() {
    const lines = this.#entries.map(([at, who, what]) => {
      const text = typeof what === "string" ? what : describeMessage(what);
      return `${(at / 1000).toFixed(3).padStart(8)}  ${who.padEnd(14)} ${text}`;
    });
    return lines.join("\n");
  }
}
