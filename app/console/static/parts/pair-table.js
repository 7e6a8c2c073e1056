// Pairs as table columns, live or frozen or about to be imported.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { clip, count } from "../lib/format.js";
import { D } from "../lib/place.js";
import { excerpt } from "../lib/widgets.js";

const CONTEXT = 40;

/** With `sought`, a text that has it is shown from just before it. */
export function textColumns(sought) {
  const pattern = sought && new RegExp(sought.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "iu");
  const cell = (text) => {
    const found = text && pattern && pattern.exec(text);
    return found ? marked(text, found) : excerpt(text);
  };
  return [
    ["Anchor", (pair) => cell(pair.anchor), "whole anchor"],
    ["Positive", (pair) => cell(pair.positive), "whole broad"],
    ["Negative", (pair) => cell(pair.negative), "whole muted"],
  ];
}

function marked(text, { 0: match, index }) {
  const before =
    index > CONTEXT
      ? `…${text
          .slice(index - CONTEXT, index)
          .toWellFormed()
          .replace(/\s+/g, " ")}`
      : text.slice(0, index);
  return h("div.text.clamp", before, h("mark", match), clip(text.slice(index + match.length)));
}

/** Read the dataset again, and put its count in the page's heading. */
export async function recount() {
  const dataset = await get(D);
  fill(document.getElementById("pair-count"), count(dataset.ready_count, "pair"));
  return dataset;
}
