import { afterAll, beforeAll, describe, expect, it } from "vitest";
import {
  everyKind,
  experiment,
  failedJob,
  failure,
  giving,
  scalingStudy,
  sweep,
} from "../support/stored-work.ts";
import { Browser, forms } from "./browser.ts";
import { findFaults } from "./legibility.ts";

const browser = new Browser();
beforeAll(() => browser.start());
afterAll(() => browser.close());

const range = (count) => Array.from({ length: count }, (_, index) => index + 1);
const images = ["gcc13", "intel24"].map(
  (compiler) => `registry.example.com/chemistry/solvers/lammps-${compiler}:2027.1`,
);
const solvers = ["conjugate-gradient", "gmres", "bicgstab", "algebraic-multigrid", "jacobi", "gauss-seidel"];

const sweeps = {
  images: sweep({ IMAGE: images, N: [1, 2, 3] }, (image, n) =>
    giving({ RATE: n * (image === images[0] ? 10 : 14) }),
  ),
  solvers: sweep({ SOLVER: solvers }, (solver) =>
    solver === "jacobi" ? failure : giving({ ITERATIONS: 40 + 9 * solver.length }),
  ),
  sizes: sweep({ N: [4, 64, 1024] }, (n) =>
    giving({
      ERROR: { 4: "1e-3", 64: "1.1e-6", 1024: "1e-9" }[n],
      ENERGY: { 4: -76.3981, 64: -76.4012, 1024: -76.4023 }[n],
    }),
  ),
  tolerances: sweep({ TOLERANCE: ["1e-9", "1e-7", "1e-5", "1e-3"] }, (tolerance) =>
    giving({ ITERATIONS: -9 * Math.log10(tolerance) }),
  ),
  uneven: sweep({ DECAY: [0, "1e-6", "1e-4", 0.01, 1] }, (decay) =>
    giving({ LOSS: 1.23456789e12 + 1000 * decay }),
  ),
  nine: sweep(
    { MODEL: range(9).map((each) => `transformer-large-${each}`), N: [1, 2, 3, 4, 5] },
    (model, n) =>
      model.endsWith("9") && n === 3 ? failure : giving({ SCORE: n * (2 + Number(model.at(-1))) }),
  ),
  wide: sweep({ N: [1, 2] }, (n) =>
    giving(Object.fromEntries(range(26).map((each) => [`OUTPUT_${each}`, -1234.56789 * each * n]))),
  ),
  awkward: sweep(
    {
      A_VARIABLE_WITH_A_NAME_THAT_IS_MUCH_TOO_LONG: [100000, 200000, 300000],
      MODE: ["WWWWWWWWWWWWWWWWWWWWWWWW", "<b>&amp;</b>"],
    },
    (size) =>
      giving({
        MAXIMUM_WAVENUMBER_OF_THE_MOMENTUM_WHEN_WARM: size > 100000 ? "1.7e308" : "5e-324",
        SEED: "18446744073709551615",
        LOG: "x".repeat(300),
      }),
  ),
  long: sweep({ I: range(40) }, (index) => giving({ RESULT: Math.sin(index / 5) })),
};

const pages = [
  ...everyKind.map(([kind, object]) => [`${kind}-${object.metadata.name}`, kind, object]),
  ...Object.entries(sweeps).map(([name, object]) => [`sweep-${name}`, "scenario", object]),
];

it.each(pages)("the page %s is legible in every form, and loads nothing", async (name, kind, object) => {
  await browser.open(kind, object);
  await browser.keepPictures(name);
  for (const form of Object.keys(forms)) {
    await browser.use(form);
    expect(await browser.page.evaluate(findFaults), form).toEqual([]);
  }
  expect(browser.complaints).toEqual([]);
});

/** Selects within the plot that has this caption, or within the lane that has this label. */
const inPlot = (caption, selector) => `figure:has(figcaption:text-is("${caption}")) ${selector}`;
const inLane = (label, selector) => `.lane:has(.name:text-is("${label}")) ${selector}`;

const textsOf = async (selector) => (await browser.boxes(selector)).map(({ text }) => text);
const near = (values) => values.map((value) => expect.closeTo(value, 1));
const gapsOf = (values) => values.slice(1).map((value, index) => Math.abs(value - values[index]));

/** Reads values off an axis as a person would, from its first and last labels alone. */
async function readerOf(selector, coordinate, parse = Number) {
  const labels = await browser.boxes(selector);
  const [[from, low], [to, high]] = [labels[0], labels.at(-1)].map((label) => [
    label[coordinate],
    parse(label.text),
  ]);
  return (position) => low + ((high - low) * (position - from)) / (to - from);
}

const secondsOf = (label) =>
  60 * (/(\d+)m/.exec(label)?.[1] ?? 0) + Number(/([\d.]+)s/.exec(label)?.[1] ?? 0);

/** The separate strokes of each line. */
const strokesOf = (selector) =>
  browser.page
    .locator(selector)
    .evaluateAll((paths) => paths.map((path) => path.getAttribute("d").split("M").length - 1));

describe.each(["desktop", "phone", "print"])("in the form %s", (form) => {
  beforeAll(() => browser.use(form));

  it("a timeline has its labels at their times, and a server works until the fault that crosses all rows", async () => {
    await browser.open("scenario", experiment);
    const timeAt = await readerOf(".axis text", "x", secondsOf);
    const [labels, ticks] = [await browser.boxes(".axis text"), await browser.boxes(".guides .grid")];
    expect(labels.map(({ text }) => text)).toEqual(["0s", "2s", "4s", "6s", "8s", "10s"]);
    for (const marks of [labels, ticks])
      expect(marks.map(({ x }) => timeAt(x))).toEqual(near([0, 2, 4, 6, 8, 10]));
    const [[work], [end], [healthy]] = await Promise.all(
      [inLane("primary", ".work"), inLane("primary", ".cross"), inLane("load", ".work")].map((each) =>
        browser.boxes(each),
      ),
    );
    const [[fault], lanes] = [await browser.boxes(".strike"), await browser.boxes(".lane")];
    expect([work.left, work.right, end.x, fault.x].map(timeAt)).toEqual(near([1, 6, 6, 6]));
    const [kill] = await browser.boxes(inLane("kill", ".fault"));
    expect(kill.right).toBeGreaterThan(kill.left);
    expect([work.colour === healthy.colour, end.colour === healthy.colour]).toEqual([true, false]);
    expect([fault.top, fault.bottom]).toEqual(near([lanes[0].top, lanes.at(-1).bottom]));
  });

  it("a job's CPU and memory share a time axis with its attempts and steps, beside what it asked for", async () => {
    await browser.open("minicluster", failedJob);
    const during = 'section:has(h2:text-is("During the work"))';
    const timeAt = await readerOf(`${during} .axis text`, "x", secondsOf);
    const spanOf = async (selector) => {
      const [{ left, right }] = await browser.boxes(`${during} ${selector}`);
      return [left, right].map((x) => Math.round(timeAt(x)));
    };
    expect(await spanOf(inLane("Attempt 1", ".work"))).toEqual([0, 30]);
    expect(await spanOf(inLane("Attempt 2", ".work"))).toEqual([40, 100]);
    expect(await spanOf(inLane("step 1 (solve)", ".work"))).toEqual([60, 100]);
    for (const [label, asked, peak] of [
      ["CPU, in cores", [2, 4], 3],
      ["Memory, in MiB", [1024], 500],
    ]) {
      const valueAt = await readerOf(inLane(label, "text.y"), "y");
      const [line] = await browser.boxes(inLane(label, ".track .s1"));
      const levels = await browser.boxes(inLane(label, ".track .asked"));
      const ratios = [...levels.map(({ y }, index) => valueAt(y) / asked[index]), valueAt(line.top) / peak];
      expect(ratios).toEqual(near([...asked, peak].map(() => 1)));
      expect(await spanOf(inLane(label, ".track .s1"))).toEqual([0, 100]);
      expect(await strokesOf(inLane(label, ".track .curve"))).toEqual([2, 2]);
    }
  });

  it("speed-up and efficiency lie beside the ideal of each curve", async () => {
    await browser.open("scenario", scalingStudy);
    const plot = (selector) => inPlot("Speed-up against PODS", selector);
    const doublingsAt = await readerOf(plot("text.y"), "y", Math.log2);
    const heightsOf = async (selector, edge) =>
      (await browser.boxes(plot(selector))).map((box) => doublingsAt(box[edge]));
    expect(await heightsOf(".plot .asked", "top")).toEqual([4, 3].map((each) => expect.closeTo(each, 0)));
    expect(gapsOf(await heightsOf(".plot .dot.s0", "y"))).toEqual(
      near(gapsOf([17, 9, 5, 3, 2].map(Math.log2))),
    );
    expect(await textsOf(plot(".legend li"))).toEqual(
      expect.arrayContaining(["ideal from PODS=1", "ideal from PODS=2"]),
    );
    const [ideal] = await browser.boxes(inPlot("Efficiency in percent against PODS", ".plot .asked"));
    const [first] = await browser.boxes(inPlot("Efficiency in percent against PODS", ".plot .dot"));
    expect(ideal.y).toBeCloseTo(first.y, 0);
  });

  it("two images with a long common start get a line each, named by where they differ", async () => {
    await browser.open("scenario", sweeps.images);
    const lines = await browser.boxes(inPlot("RATE against N", ".plot .curve"));
    expect(new Set(lines.map(({ colour }) => colour)).size).toBe(2);
    expect(await textsOf(inPlot("RATE against N", ".legend li"))).toEqual([
      "IMAGE=…gcc13:2027.1",
      "IMAGE=…intel24:2027.1",
    ]);
    expect(await textsOf(".facts dd")).toEqual(images);
  });

  it("every name of a variable has its label and its value", async () => {
    await browser.open("scenario", sweeps.solvers);
    expect(await textsOf(inPlot("ITERATIONS against SOLVER", ".name"))).toEqual(solvers);
    expect(await textsOf(inPlot("ITERATIONS against SOLVER", ".value"))).toEqual([
      "202",
      "85",
      "112",
      "211",
      "failed",
      "148",
    ]);
  });

  it.each([
    ["sizes", "ERROR against N", ["4", "64", "1024"]],
    ["tolerances", "ITERATIONS against TOLERANCE", ["1e-9", "1e-7", "1e-5", "0.001"]],
    ["uneven", "LOSS against DECAY", ["0", "1e-6", "1e-4", "0.01", "1"]],
  ])("the points of %s lie apart, each above its own label", async (name, caption, values) => {
    await browser.open("scenario", sweeps[name]);
    const [labels, dots] = [
      await browser.boxes(inPlot(caption, "text.x")),
      await browser.boxes(inPlot(caption, ".plot .dot")),
    ];
    expect(labels.map(({ text }) => text)).toEqual(values);
    expect(dots.map(({ x }) => x)).toEqual(labels.map(({ x }) => expect.closeTo(x, 0)));
    expect(Math.min(...gapsOf(dots.map(({ x }) => x)))).toBeGreaterThan(40);
  });

  it("small errors get a logarithmic axis, and close energies a fitted one", async () => {
    await browser.open("scenario", sweeps.sizes);
    const read = async (caption, parse) => {
      const valueAt = await readerOf(inPlot(caption, "text.y"), "y", parse);
      const heights = (await browser.boxes(inPlot(caption, ".plot .dot"))).map(({ y }) => y);
      expect(Math.min(...gapsOf(heights))).toBeGreaterThan(30);
      return heights.map(valueAt);
    };
    expect(await read("ERROR against N", Math.log10)).toEqual(near([-3, -5.96, -9]));
    expect(await read("ENERGY against N")).toEqual(
      [-76.3981, -76.4012, -76.4023].map((each) => expect.closeTo(each, 4)),
    );
  });

  it("nine series have nine colours and a legend outside the plot, and a line stops at a failed point", async () => {
    await browser.open("scenario", sweeps.nine);
    const plot = (selector) => inPlot("SCORE against N", selector);
    const [[frame], [legend]] = [await browser.boxes(plot(".plot")), await browser.boxes(plot(".legend"))];
    expect(legend.top).toBeGreaterThan(frame.bottom);
    expect(new Set((await browser.boxes(plot(".legend .dot"))).map(({ colour }) => colour)).size).toBe(9);
    expect(await strokesOf(plot(".plot .curve"))).toEqual([1, 1, 1, 1, 1, 1, 1, 1, 2]);
    const [[cross], [, , label]] = [
      await browser.boxes(plot(".plot .cross")),
      await browser.boxes(plot("text.x")),
    ];
    expect(cross.x).toBeCloseTo(label.x, 0);
  });

  it("the plots that are left out are named, and the table has their values", async () => {
    await browser.open("scenario", sweeps.wide);
    expect(await textsOf("figcaption")).toHaveLength(24);
    expect(await textsOf("p.note")).toContainEqual(
      expect.stringMatching(/^3 more plots are left out, of OUTPUT_25, OUTPUT_26/),
    );
    expect(await textsOf('td[data-name="OUTPUT_26"]')).toHaveLength(2);
  });
});

it("a dark screen gets a dark page, and its paper stays white", async () => {
  await browser.open("scenario", experiment);
  const brightnessIn = async (form) => {
    await browser.use(form);
    const line = "getComputedStyle(document.documentElement).backgroundColor";
    return Math.max(...(await browser.page.evaluate(line)).match(/\d+/g));
  };
  expect(await brightnessIn("dark")).toBeLessThan(40);
  expect([await brightnessIn("desktop"), await brightnessIn("print")]).toEqual([255, 255]);
});

it("the bars are on the paper, although backgrounds are not printed", async () => {
  await browser.open("scenario", experiment);
  const sheet = await browser.print("-r", "96", "-singlefile");
  const bars = await browser.boxes(".track .work");
  const colour = Buffer.from(bars[0].colour.match(/\d+/g).map(Number));
  let pixels = 0;
  for (let at = sheet.indexOf(colour); at >= 0; at = sheet.indexOf(colour, at + 3)) pixels++;
  const area = bars.reduce((sum, { left, right, top, bottom }) => sum + (right - left) * (bottom - top), 0);
  expect(pixels).toBeGreaterThan(0.8 * area);
});

it("a failure is shown as a terminal would leave it, with no colour codes", async () => {
  await browser.open("minicluster", failedJob);
  expect((await textsOf(".failure pre"))[0]).toBe(
    "task 1 in relax-1 exited with 3\n80%\nerror: see the guide",
  );
});
