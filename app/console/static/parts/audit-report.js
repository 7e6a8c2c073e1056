// What an audit found: counts, examples that lead to their pairs, and the lengths of the texts.

import { find, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number, percent, words } from "../lib/format.js";
import { loading } from "../lib/lists.js";
import { D, datasetPage } from "../lib/place.js";
import { badge, button, excerpt, figures, notice } from "../lib/widgets.js";
import { chartCard, COLOURS, columnChart } from "./charts.js";
import { openPair } from "./pair-editor.js";
import { recount } from "./pair-table.js";

const EXAMPLES = 3;
const ROLES = ["anchor", "positive", "negative"];
const FINDINGS = {
  "audit:near_duplicate": {
    title: "Near duplicates",
    meaning: "They differ from a newer pair in case, spacing, punctuation or a few words.",
    evidence: (pair, newest) => [`Like pair ${newest.id}`, newest.anchor],
  },
  "audit:false_negative": {
    title: "False negatives",
    meaning: "Their negative is a positive of the same anchor in another pair.",
    evidence: (pair, other) => [`Its negative is the positive of pair ${other.id}`, pair.negative],
  },
  "audit:anchor_equals_positive": {
    title: "Anchor equals positive",
    meaning: "The two texts are the same, so the pair teaches nothing.",
  },
};

export function auditReport(result) {
  const { pairs, flagged, lengths, no_room } = result;
  const totals = figures([
    ["Pairs checked", pairs],
    ["Clean", pairs - flagged, "good"],
    ["Flagged", flagged, flagged ? "warn" : null],
  ]);
  return [
    h("section.card", { "aria-label": "Totals" }, totals),
    no_room.count > 0 && noRoom(no_room),
    h(
      "div.grid.findings",
      Object.keys(FINDINGS).map((name) => findingCard(name, result)),
    ),
    lengths.length > 0 &&
      h(
        "div.grid.findings",
        ROLES.map((role) => lengths.some((bucket) => bucket[role]) && histogram(role, lengths)),
      ),
  ];
}

export function freezeLink({ flagged, tag_ids }) {
  const href = datasetPage("versions", { without: Object.values(tag_ids).join() });
  return flagged > 0 && h("a.button.writes", { href }, "Freeze without flagged pairs");
}

function findingCard(name, { pairs, findings, examples, tag_ids }) {
  const { title, meaning, evidence } = FINDINGS[name];
  const [amount, tag_id] = [findings[name], tag_ids[name]];
  const list = loading(async () => {
    const some = examples[name].slice(0, EXAMPLES);
    return Promise.all(some.map((one) => example(one, tag_id, evidence)));
  });
  list.classList.add("tight");
  list.load();
  const share = amount
    ? badge(`${number(amount)} · ${percent(amount / pairs)}`, "warn")
    : badge("None", "good");
  const all = h(
    "a.last",
    { href: datasetPage("pairs", { tag_id }) },
    `See ${count(amount, "pair")}`,
  );
  return h(
    "section.card.stack",
    { "aria-label": title },
    h("header.stack.tight", h("div.row", h("h2.grow", title), share), h("p.muted", meaning)),
    amount > 0 && [list, all],
  );
}

async function example({ id, related_id }, tag_id, evidence) {
  const live = (pairId) => pairId && find(`${D}/examples/${pairId}`);
  const [pair, related] = await Promise.all([id, related_id].map(live));
  if (!pair) return null;
  const href = datasetPage("pairs", { tag_id, q: [...pair.anchor].slice(0, 60).join("") });
  const [label, text] = related ? evidence(pair, related) : [];
  return h(
    "a.example",
    { href },
    excerpt(pair.anchor),
    text && [h("div.label", label), excerpt(text, "muted")],
  );
}

function noRoom({ count: amount, example_ids }) {
  const open = async (id) => openPair(await get(`${D}/examples/${id}`), recount);
  const pairs = example_ids.map((id) => button(`Pair ${id}`, () => open(id), "small"));
  const advice =
    `${count(amount, "flagged pair")} had no room for another tag, so a list or a version ` +
    "that goes by the audit's tags can miss them. Remove a tag from each, then audit again.";
  const more = amount > pairs.length && "and others";
  return notice("warn", h("div.stack.tight", h("p", advice), h("div.row", pairs, more)));
}

function histogram(role, lengths) {
  const title = `${words(role)} length`;
  const series = [{ name: `${words(role)}s`, colour: COLOURS[ROLES.indexOf(role)] }];
  const columns = lengths.map((bucket) => ({
    label: `${number(bucket.min)} to ${number(bucket.max)} characters`,
    tick: bucket.max < 1024 ? bucket.max : `${bucket.max / 1024}k`,
    amounts: [bucket[role]],
  }));
  return chartCard(title, "Characters, at most", columnChart({ title, series, columns }));
}
