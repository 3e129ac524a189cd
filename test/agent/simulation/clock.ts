/** Random numbers that a seed fixes. The generator is Mulberry32. */
export class Random {
  constructor(seed) {
    this.state = Math.imul(seed, 0x9e3779b1);
  }

  fraction() {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  }

  chance(probability) {
    return this.fraction() < probability;
  }

  upTo(most) {
    return Math.floor(this.fraction() * (most + 1));
  }

  pick(...choices) {
    return choices[this.upTo(choices.length - 1)];
  }

  /** A time in milliseconds, of any order of magnitude up to `most`. Races need short times as often as long ones. */
  duration(most) {
    return Math.ceil(most ** this.fraction());
  }
}

/** A clock that jumps from one call to the next. Calls that are due at the same time are made in the order of asking. */
export class Clock {
  now = 1000;
  /** The latest call comes first. */
  #calls = [];

  after(milliseconds, call) {
    const at = this.now + milliseconds;
    const place = this.#calls.findLastIndex((each) => each.at > at) + 1;
    this.#calls.splice(place, 0, { at, call });
  }

  runUntil(isOver) {
    while (this.#calls.length > 0 && !isOver()) {
      const { at, call } = this.#calls.pop();
      this.now = at;
      call();
    }
  }
}
