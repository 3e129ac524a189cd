import type { Fact } from "../report.ts";
import { element, escapeMarkup } from "../text.ts";
import cards from "./cards.css";
import { textElement } from "./marks.ts";

/** Tables and lists of facts that never run off the page, and never break a number. */

const number = /^[-+]?[\d.]+(e[-+]?\d+)?( ?[a-z]+[\d.a-z]*|%)?$/i;

/** A column with text longer than this wraps, unless it has only numbers. */
const longestUnwrapped = 24;

/** Marks the numbers within a text, so that a line ends before one and not inside it. */
function withWholeNumbers(text: string): string {
  return text
    .split(/((?<![\w.])[-+]?\d[\d.]{0,24}(?:e[-+]?\d{1,3})?(?![\w.]))/i)
    .map((piece, index) => (index % 2 ? textElement("span", piece, "whole") : escapeMarkup(piece)))
    .join("");
}

function columnOf(heading: string, cells: string[]): { kind: string; width: number } {
  const longest = Math.max(...cells.map(({ length }) => length));
  const isNumber = longest <= 32 && cells.every((cell) => !cell || number.test(cell));
  const kind = isNumber ? "number" : longest > longestUnwrapped ? "long" : "word";
  return {
    kind,
    width: 2 + Math.max(Math.ceil(1.05 * heading.length), kind === "long" ? longestUnwrapped : longest),
  };
}

/**
 * The first row is the heading, and a column with no content is left out. Where there is no room for the columns, each
 * row becomes a card. A query's width cannot be a variable, so each table brings the rule for its own.
 */
export function drawTable([heading = [], ...rows]: string[][]): string {
  const columns = heading.flatMap((name, index) => {
    const cells = rows.map((row) => row[index] ?? "");
    return cells.some(Boolean) ? [{ name, index, ...columnOf(name, cells) }] : [];
  });
  if (columns.length === 0) return "";
  const width = columns.reduce((sum, column) => sum + column.width, 0);
  const lines = rows.map((row) => {
    const cells = columns.map(({ name, index, kind }) => {
      const text = row[index] ?? "";
      const className = name === "Phase" && /^\w+$/.test(text) ? `${kind} ${text}` : kind;
      return element(
        "td",
        { class: className, "data-name": name },
        kind === "long" ? withWholeNumbers(text) : escapeMarkup(text),
      );
    });
    return element("tr", {}, ...cells);
  });
  // Cells of the same column line up from card to card.
  const widths = columns.map(
    ({ width }, index) => `.cards td:nth-child(${index + 1}) {width: ${width - 2}ch; min-width: min-content}`,
  );
  const name = `w${columns.map((column) => column.width).join("-")}`;
  const head = element("tr", {}, ...columns.map(({ name, kind }) => textElement("th", name, kind)));
  return element(
    "div",
    { class: "table" },
    `<style>@container (width < ${width}ch) {${(cards + widths.join("")).replaceAll(".cards", `.${name}`)}}</style>`,
    element("table", { class: name }, element("thead", {}, head), element("tbody", {}, lines.join("\n"))),
  );
}

export function drawFacts(facts: Fact[], className: "figures" | "facts"): string {
  const entries = facts.map(({ label, value, note }) =>
    element(
      "div",
      {},
      textElement("dt", label),
      element("dd", {}, withWholeNumbers(value)),
      note && textElement("dd", note, "note"),
    ),
  );
  return entries.length > 0 ? element("dl", { class: className }, ...entries) : "";
}
