// Search the dataset's passages, and save the query with the ones that were marked.

import { get, post } from "../lib/api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { debounced, input } from "../lib/forms.js";
import { keepFresh, loading } from "../lib/lists.js";
import { asked, D, datasetPage, keep } from "../lib/place.js";
import { button, empty, notice, prose, toast } from "../lib/widgets.js";
import { NO_WORKER } from "../parts/job-status.js";
import { recount } from "../parts/pair-table.js";
import { passage, verdictButtons } from "../parts/passages.js";

const SHOWN = 10;
const ROLES = ["Positive", "Negative"];

const box = input({
  type: "search",
  placeholder: "Ask what a user would ask",
  "aria-label": "Query",
  maxlength: 512,
  value: asked("q").q,
});
const passages = h("ol.passages");
const bar = h("div.selection.card.row.edits", { role: "toolbar", "aria-label": "New pair" });
const results = loading(search);
const marks = new Map(); // from true, the positive, and false, the negative, to a text
let shown = { query: "", data: [] };

export default async function show(root) {
  box.oninput = debounced(results.load);
  results.load();
  fill(root, h("div.row", box), results);
  box.focus();
  keepFresh(
    results,
    () => 1000,
    () => shown.index?.behind,
  );
}

async function search(signal) {
  const query = box.value.trim();
  keep({ q: query });
  // A blank finds nothing, but sets the index going before the first word is typed.
  const found = await get(`${D}/search`, { q: query || " ", limit: SHOWN }, { signal });
  if (query !== shown.query) marks.clear();
  shown = { query, ...found };
  draw();
  return [indexNotice(found.index), found.data.length ? [passages, bar] : none(query)];
}

function draw() {
  redraw(passages, shown.data.map(result));
  const save = button("Save pair", savePair, "small primary", {
    disabled: !marks.has(true),
    "data-key": "save",
  });
  redraw(bar, h("span.muted", advice()), save);
}

function result({ rank, text }) {
  const verdict = [true, false].find((role) => marks.get(role) === text);
  function mark(role) {
    marks.delete(verdict);
    if (role != null) marks.set(role, text);
    draw();
  }
  return passage(rank, text, { verdict }, verdictButtons(ROLES, rank, verdict, mark));
}

function advice() {
  if (!marks.has(true)) return "Mark the passage that answers the query.";
  return marks.has(false) ? "A positive and a negative." : "Mark a negative too, if you like.";
}

async function savePair() {
  const pair = await post(`${D}/examples`, {
    anchor: shown.query,
    positive: marks.get(true),
    negative: marks.get(false),
    origin: "playground",
  });
  toast(`Saved as pair ${pair.id}.`);
  marks.clear();
  draw();
  box.select();
  await recount();
}

function indexNotice({ behind, fraction, waiting_for, error }) {
  if (!behind) return null;
  const lead = "The index is behind, so recent texts may be missing. ";
  if (error) return notice("bad", lead, prose(error.message));
  if (waiting_for === "worker") return notice("warn", lead, prose(NO_WORKER));
  return notice("info", lead, `It is catching up: ${percent(fraction)}.`);
}

function none(query) {
  if (query) {
    const link = h("a.button.edits", { href: datasetPage("imports", { into: "corpus" }) }, "Import passages");
    return empty("search", "No passage has these words", "Try other words.", link);
  }
  return empty(
    "search",
    "Try a query on your passages",
    "Mark a result as the positive, perhaps another as the negative, and save them as a pair. " +
      "Searching alone saves nothing.",
  );
}
