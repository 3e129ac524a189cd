/**
 * Where values go along an axis, and which of them get labels. Positions are percentages, so a page stretches its plots
 * and not their text. Labels are chosen to fit the narrowest plot, and so fit every other.
 */

export interface Tick {
  /** From 0 to 100. */
  at: number;
  label: string;
  /** Set for a label that is put one line lower, to clear its neighbours. */
  isLowered?: boolean;
}

export interface Scale {
  at(value: number): number;
  ticks: Tick[];
  /** What a reader must be told of the spacing. */
  note?: "log scale" | "not to scale";
}

/** These are in pixels. The digits of the widest common font take 7.6 at the labels' size. */
const narrowestPlot = 230;
const characterWidth = 7.7;

export function labelWidth(ticks: Tick[]): number {
  return Math.ceil(characterWidth * Math.max(0, ...ticks.map(({ label }) => label.length)));
}

function fitSideBySide(ticks: Tick[]): boolean {
  return ticks.slice(1).every(({ at, label }, index) => {
    const before = ticks[index]!;
    const needed = (characterWidth * (label.length + before.label.length)) / 2 + 6;
    return ((at - before.at) * narrowestPlot) / 100 >= needed;
  });
}

/** Keeps every label, or every second, or as many as fit along a horizontal axis. */
export function thinned(scale: Scale): Scale {
  for (let stride = 1; ; stride++) {
    const ticks = scale.ticks.filter((_, index) => index % stride === 0);
    if (fitSideBySide(ticks)) return { ...scale, ticks };
  }
}

/** Writes a number without the noise of binary fractions, and with an exponent if it is very large or small. */
function shortNumber(value: number): string {
  const clean = Number(value.toPrecision(15));
  const size = Math.abs(clean);
  return size >= 1e6 || (size < 1e-3 && size > 0) ? clean.toExponential().replace("+", "") : String(clean);
}

/** Programs print the largest and smallest doubles for want of a result, and the arithmetic of an axis would overflow on them. */
export function drawable(value: number): number | undefined {
  return Math.abs(value) > 1e200 ? undefined : Math.abs(value) < 1e-200 ? 0 : value;
}

function between(low: number, high: number, shape = (value: number): number => value): Scale["at"] {
  return (value) => (100 * (shape(value) - shape(low))) / (shape(high) - shape(low));
}

function multiples(first: number, last: number, step: number): number[] {
  return Array.from({ length: Math.floor(last - first) + 1 }, (_, index) => (first + index) * step);
}

/** An axis between round numbers. It starts from zero, unless that would flatten the values into a narrow band. */
export function linearScale(values: number[], isFromZero = false): Scale {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const size = Math.max(-least, most);
  const isFitted = !isFromZero && most - least < size / 2 && most - least > size * 1e-12;
  const [low, high] = isFitted ? [least, most] : [Math.min(0, least), Math.max(size ? 0 : 1, most)];
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = [1, 2, 5].map((digit) => digit * power).find((each) => (high - low) / each <= 6) ?? 10 * power;
  const marks = multiples(Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9), step);
  const at = between(marks[0]!, marks.at(-1)!);
  const decimals = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const write = (mark: number): string =>
    size >= 1e-3 && size < 1e6 ? mark.toFixed(decimals) : shortNumber(mark);
  return { at, ticks: marks.map((mark) => ({ at: at(mark), label: write(mark) })) };
}

export function logScale(values: number[], base = 10): Scale {
  const exponents = values.map((value) => Math.log(value) / Math.log(base));
  const low = Math.floor(Math.min(...exponents) + 1e-9);
  const span = Math.max(1, Math.ceil(Math.max(...exponents) - 1e-9) - low);
  const stride = Math.ceil(span / 8);
  const marks = multiples(0, Math.ceil(span / stride), stride).map((offset) => base ** (low + offset));
  const at = between(marks[0]!, marks.at(-1)!, Math.log);
  const hasExponents = base === 10 && marks.some((mark) => shortNumber(mark).includes("e"));
  const write = (mark: number): string =>
    hasExponents && mark !== 1 ? `1e${Math.round(Math.log10(mark))}` : shortNumber(mark);
  return { at, ticks: marks.map((mark) => ({ at: at(mark), label: write(mark) })), note: "log scale" };
}

/** The axis for measured values. It is logarithmic if the small ones would otherwise all lie on zero. */
export function valueScale(values: number[], isFromZero = false): Scale {
  const least = Math.min(...values);
  return least > 0 && Math.max(...values) >= 100 * least ? logScale(values) : linearScale(values, isFromZero);
}

/** A variable with no more values than this gets a label at each. */
const mostLabelled = 12;

/** Labels that do not fit on one line may fit on two. */
function arranged(ticks: Tick[]): Tick[] | undefined {
  if (fitSideBySide(ticks)) return ticks;
  const lines = [0, 1].map((line) => ticks.filter((_, index) => index % 2 === line));
  return lines.every(fitSideBySide)
    ? ticks.map((tick, index) => ({ ...tick, isLowered: index % 2 === 1 }))
    : undefined;
}

/** The horizontal axis for a variable of a matrix, with ticks at its values, spaced so that their points lie apart. */
export function variableScale(given: number[]): Scale {
  const values = [...new Set(given)].sort((a, b) => a - b);
  const [low, high] = [values[0]!, values.at(-1)!];
  const scaleOf = (place: Scale["at"], note?: Scale["note"]): Scale => {
    // The first and last points keep clear of the plot's edges.
    const at = (value: number): number => 4 + 0.92 * place(value);
    return { at, note, ticks: values.map((value) => ({ at: at(value), label: shortNumber(value) })) };
  };
  const leastGap = ({ ticks }: Scale): number =>
    Math.min(...ticks.slice(1).map(({ at }, index) => at - ticks[index]!.at));
  const linear = scaleOf(between(low, high));
  const log = low > 0 && scaleOf(between(low, high, Math.log), "log scale");
  const best = log && leastGap(linear) < 8 && leastGap(log) > leastGap(linear) ? log : linear;
  if (values.length > mostLabelled) return thinned(best.note ? logScale(values) : linearScale(values));
  const ticks = leastGap(best) >= 4 && arranged(best.ticks);
  if (ticks) return { ...best, ticks };
  const even = scaleOf((value) => (100 * values.indexOf(value)) / (values.length - 1), "not to scale");
  return { ...even, ticks: arranged(even.ticks) ?? thinned(even).ticks };
}

const [second, minute, hour, day] = [1000, 60_000, 3_600_000, 86_400_000];

const timeSteps = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[second, minute].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * hour),
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500, 1000].map((count) => count * day),
];

/** Writes a round time exactly, as in `0.5s` or `1h30m`. */
function clockLabel(ms: number): string {
  const counts = [
    Math.floor(ms / day),
    Math.floor(ms / hour) % 24,
    Math.floor(ms / minute) % 60,
    (ms % minute) / second,
  ];
  return counts.map((count, index) => (count ? count + "dhms"[index]! : "")).join("") || "0s";
}

/** An axis of instants, labelled with round times since the first. */
export function timeScale(from: number, to: number): Scale {
  const span = to > from ? to - from : second;
  const at = between(from, from + span);
  const ticksEvery = (step: number): Tick[] =>
    multiples(0, span / step, step).map((ms) => ({ at: at(from + ms), label: clockLabel(ms) }));
  const step = timeSteps.find((each) => span / each <= 8 && fitSideBySide(ticksEvery(each)));
  return { at, ticks: ticksEvery(step ?? span) };
}
