// Stacked columns, drawn with plain boxes so that they follow the theme and the width.

import { h } from "../lib/dom.js";
import { clip, number } from "../lib/format.js";

export const COLOURS = ["#1a9a8a", "#e08a3c", "#5b7fe0", "#c95f9b", "#94a53c", "#8f6fd1"];
export const NEUTRAL = "#8a96a1";

const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);

export function chartCard(title, note, content) {
  const header = h("header.row", h("h2.text.grow", title), h("small", note));
  return h("section.card.stack.tight", { "aria-label": title }, header, content);
}

/**
 * `series` are `{name, colour}`. `columns` are `{label, tick?, amounts}`, an amount a series.
 * `linkOf(series, column)` is where a piece leads or, with no column, its entry in the legend.
 */
export function columnChart({ title, series, columns, linkOf = () => null }) {
  const tallest = Math.max(1, ...columns.map(({ amounts }) => sum(amounts)));
  const paint = (at) => ({ "--colour": series[at].colour });

  function told({ label, amounts }) {
    const lines = series.map(({ name }, at) => amounts[at] && `${name} (${number(amounts[at])})`);
    return [label, ...lines.filter(Boolean)].join("\n");
  }

  function piece(column, amount, at) {
    const style = { ...paint(at), height: `${(100 * amount) / tallest}%` };
    // A keyboard reaches the legend's links, and is spared these hundreds.
    return amount > 0 && h("a", { style, href: linkOf(series[at], column), tabindex: -1 });
  }

  function key({ name }, at) {
    const total = sum(columns.map(({ amounts }) => amounts[at]));
    const swatch = h("i", { style: paint(at) });
    const href = linkOf(series[at]);
    const content = [swatch, clip(name, 40), " ", h("span.muted", number(total))];
    return h(href ? "a.text" : "span.text", { href }, content);
  }

  const filled = columns.filter(({ amounts }) => sum(amounts));
  const description = [title, ...filled.map(told)].join(". ");
  const drawn = (column) =>
    h(
      "div.column",
      { title: told(column) },
      column.amounts.map((amount, at) => piece(column, amount, at)),
    );
  return h(
    "figure.chart",
    h("div.axis", number(tallest)),
    h("div.plot", { role: "img", "aria-label": description }, columns.map(drawn)),
    axis(columns),
    h("figcaption.legend", series.map(key)),
  );
}

/** Every column's tick or, with none, the first and the last label. */
function axis(columns) {
  if (columns[0].tick)
    return h(
      "div.axis.even",
      columns.map(({ tick }) => h("span", tick)),
    );
  return h("div.axis", h("span", columns[0].label), h("span", columns.at(-1).label));
}
