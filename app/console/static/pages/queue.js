// One queue as its lead sees it: progress, agreement, items and the result.

import { get, post, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { clip, count, number, percent } from "../lib/format.js";
import { confirmDanger } from "../lib/forms.js";
import { keepFresh, loading, pagedList } from "../lib/lists.js";
import { given, leaveFor, spanPage } from "../lib/place.js";
import {
  badge,
  button,
  chip,
  crumbs,
  empty,
  excerpt,
  figures,
  iconButton,
  linkedTable,
  subheading,
  table,
} from "../lib/widgets.js";
import { downloadButton } from "../parts/annotations/download.js";
import { allDefinitions } from "../parts/annotations/panel.js";
import { fetchPage, queueApi, questionsOf } from "../parts/queues/api.js";
import { editQueue } from "../parts/queues/dialogs.js";

const PATH = queueApi(given.queue);
const REFRESH_MS = 10_000;

export default async function show(root) {
  const [queue, definitions] = await Promise.all([get(PATH), allDefinitions()]);
  const titleOf = (key) => definitions.find((one) => one.key === key)?.title ?? key;
  const progress = loading(async (signal) =>
    summary(await get(`${PATH}/progress`, {}, { signal }), titleOf),
  );
  const reload = () => Promise.all([progress.load(), items.load()]);
  const items = pagedList({
    path: `${PATH}/items`,
    filters: ["done", "disputed"],
    fetch: fetchPage,
    draw: (found) => linkedTable(itemColumns(queue, titleOf, reload), found),
    none,
  });
  await reload();
  const filters = [
    items.chooser("done", "State", [
      ["false", "Open"],
      ["true", "Done"],
    ]),
    items.chooser("disputed", "Agreement", [["true", "Disputed"]]),
  ];
  fill(root, header(queue, definitions), progress, subheading("Items", null, filters), items);
  keepFresh(progress, () => REFRESH_MS);
}

function header(queue, definitions) {
  const questions = count(questionsOf(queue, definitions).length, "question");
  const about = `${questions}, ${count(queue.reviewers_per_item, "reviewer")} for each item`;
  const askToDelete = () =>
    confirmDanger(
      "Delete this queue?",
      "Its progress goes with it. Its spans and their annotations stay.",
      "Delete queue",
      () => remove(PATH).then(() => leaveFor("/queues")),
    );
  return h(
    "header.heading",
    h(
      "div",
      crumbs("Queues", "/queues"),
      h("h1.text", queue.display_name),
      h("p.muted.text", clip(queue.description)),
      h("p.muted", about),
    ),
    h(
      "div.row",
      button("Delete", askToDelete, "quiet bad writes"),
      button("Edit", () => editQueue(queue, () => location.reload()), "writes"),
      downloadButton(`${PATH}/export`, definitions),
      h("a.button.primary.reviews", { href: `/queues/${queue._id}/review` }, "Review"),
    ),
  );
}

function summary({ items, done, disputed, reviewers, keys }, titleOf) {
  const totals = h(
    "section.card.stack",
    { "aria-label": "Progress" },
    figures([
      ["Items", items],
      ["Done", done, "good"],
      ["Disputed", disputed, disputed ? "warn" : null],
    ]),
    h("progress", { value: done, max: items || 1, "aria-label": "Done" }),
  );
  const people = [
    ["Reviewer", (one) => h("span.text", clip(one.identity_id, 60)), "lead"],
    ["Done", (one) => number(one.done), "number"],
    ["Skipped", (one) => number(one.skipped), "number"],
  ];
  const agreement = [
    ["Question", (one) => h("span.text", titleOf(one.key)), "lead"],
    ["Agreed", (one) => `${number(one.agreed)} of ${number(one.compared)}`, "number"],
    ["Share", (one) => percent(one.agreement), "number"],
  ];
  const compared = keys.filter((one) => one.compared);
  return [
    totals,
    reviewers.length > 0 &&
      h("div.grid.findings", table(people, reviewers), compared.length > 0 && table(agreement, compared)),
  ];
}

function itemColumns(queue, titleOf, reload) {
  const chips = (labels) =>
    h(
      "div.chips",
      labels.map((label) => chip(label)),
    );
  const answers = ({ used_human_review_ids: keys, disputed_keys }) =>
    h(
      "div.chips",
      keys.map((key) =>
        disputed_keys.includes(key) ? chip(`${titleOf(key)}: disputed`, "warn") : chip(titleOf(key)),
      ),
    );
  const state = ({ completed_at, done_by }) =>
    completed_at ? badge("Done", "good") : badge(`${done_by.length} of ${queue.reviewers_per_item}`);
  const askToRemove = ({ trace_id, span_id }) =>
    confirmDanger("Remove this item?", "Its span and annotations stay.", "Remove item", () =>
      post(`${PATH}/items/remove`, { trace_id, span_ids: [span_id] }).then(reload),
    );
  const span = (item) => [
    h("a.name.text.clamp", { href: spanPage(item) }, clip(item.span_id, 40)),
    h("small.text", clip(item.trace_id, 40)),
  ];
  const action = (item) =>
    iconButton("close", `Remove item ${item._id}`, () => askToRemove(item), "writes");
  return [
    ["Span", span, "whole"],
    ["Input", (item) => excerpt(item.input_preview), "whole lead"],
    ["State", state, "slim"],
    ["Done by", (item) => chips(item.done_by)],
    ["Answered", answers],
    ["Actions", action, "actions"],
  ];
}

function none(isFiltered) {
  if (isFiltered) return empty("search", "No items match", "Choose another state or agreement.");
  const advice = "Filter the traces, such as by a low rating, and press “Add to a queue” there.";
  return empty("queues", "No items yet", advice, h("a.button", { href: "/traces" }, "Traces"));
}
