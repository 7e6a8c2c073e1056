// What an audit found: counts, what is still to settle, and the lengths of the texts.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number, percent, words } from "../lib/format.js";
import { D, datasetPage } from "../lib/place.js";
import { badge, button, excerpt, figures, notice } from "../lib/widgets.js";
import { chartCard, COLOURS, columnChart } from "./charts.js";
import { openPair } from "./pair-editor.js";
import { recount } from "./pair-table.js";

const EXAMPLES = 3;
const ROLES = ["anchor", "positive", "negative"];
export const TITLES = {
  "audit:near_duplicate": "Near duplicates",
  "audit:false_negative": "False negatives",
  "audit:anchor_equals_positive": "Anchor equals positive",
};
const MEANINGS = {
  "audit:near_duplicate": "Another pair asks the same, with the same or a revised answer.",
  "audit:false_negative": "Their negative is a positive of the same anchor.",
  "audit:anchor_equals_positive": "The two texts are the same, so the pair teaches nothing.",
};

/** By tag, the first page of the findings that nobody has settled. */
export async function openFindings() {
  const first = async (tag) => [tag, await get(`${D}/findings`, { tag, limit: EXAMPLES })];
  return Object.fromEntries(await Promise.all(Object.keys(TITLES).map(first)));
}

export function auditReport(result, open) {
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
      Object.keys(TITLES).map((tag) => findingCard(tag, result, open[tag])),
    ),
    lengths.length > 0 &&
      h(
        "div.grid.findings",
        ROLES.map((role) => lengths.some((bucket) => bucket[role]) && histogram(role, lengths)),
      ),
  ];
}

function findingCard(tag, { pairs, tag_ids }, { data, total_count: amount }) {
  const share = amount
    ? badge(`${number(amount)} · ${percent(amount / pairs)}`, "warn")
    : badge("None", "good");
  const review = datasetPage("audit", { review: 1, tag });
  const example = ({ anchor, reason }) =>
    h("a.example", { href: review }, excerpt(anchor), h("div.muted", reason));
  const all = h(
    "a.last",
    { href: datasetPage("pairs", { tag_id: tag_ids[tag] }) },
    `See ${count(amount, "pair")}`,
  );
  const title = h("div.row", h("h2.grow", TITLES[tag]), share);
  return h(
    "section.card.stack",
    { "aria-label": TITLES[tag] },
    h("header.stack.tight", title, h("p.muted", MEANINGS[tag])),
    amount > 0 && [h("div.stack.tight", data.map(example)), all],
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
