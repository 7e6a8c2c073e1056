// Stacked columns, drawn with plain boxes so that they follow the theme and the width.

import { h } from "../lib/dom.js";
import { clip, number } from "../lib/format.js";

export const COLOURS = [
  "#1a9a8a",
  "#e08a3c",
  "#5b7fe0",
  "#c95f9b",
  "#94a53c",
  "#8f6fd1",
  "#d1b033",
];
export const NEUTRAL = "#8a96a1";

const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);

/**
 * `series` are `{name, colour}`, and each of `columns` is `{label, amounts}`, with an amount for
 * each series. `labelAll` labels every column, and not only the first and the last.
 */
export function columnChart({ title, series, columns, labelAll }) {
  const tallest = Math.max(1, ...columns.map(({ amounts }) => sum(amounts)));
  const totals = series.map((_, at) => sum(columns.map(({ amounts }) => amounts[at])));
  const paint = (at) => ({ "--colour": series[at].colour });
  const piece = (amount, at) =>
    amount > 0 && h("div", { style: { ...paint(at), height: `${(100 * amount) / tallest}%` } });
  const told = ({ label, amounts }) =>
    [
      label,
      ...amounts.flatMap((amount, at) => (amount ? `${series[at].name}: ${number(amount)}` : [])),
    ].join("\n");
  const described = columns
    .filter(({ amounts }) => sum(amounts))
    .map(told)
    .join(". ");
  const key = ({ name }, at) =>
    h(
      "span.text",
      h("i", { style: paint(at) }),
      clip(name, 40),
      " ",
      h("span.muted", number(totals[at])),
    );
  return h(
    "figure.chart",
    h("div.axis", number(tallest)),
    h(
      "div.plot",
      { role: "img", "aria-label": `${title}. ${described}` },
      columns.map((column) => h("div.column", { title: told(column) }, column.amounts.map(piece))),
    ),
    h(
      "div.axis",
      { class: labelAll && "even" },
      (labelAll ? columns : [columns[0], columns.at(-1)]).map(({ label }) => h("span", label)),
    ),
    h("figcaption.legend", series.map(key)),
  );
}
