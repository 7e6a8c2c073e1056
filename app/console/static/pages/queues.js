import { fill, h, icon } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { pagedList } from "../lib/lists.js";
import { leaveFor } from "../lib/place.js";
import { badge, button, empty, excerpt, heading, table, time } from "../lib/widgets.js";
import { fetchPage, QUEUES } from "../parts/queues/api.js";
import { editQueue } from "../parts/queues/dialogs.js";

const COLUMNS = [
  [
    "Queue",
    ({ _id, display_name, description }) => [
      h("a.name.text", { href: `/queues/${_id}` }, display_name),
      excerpt(description, "muted"),
    ],
    "whole lead",
  ],
  [
    "Done",
    ({ metadata: { items_count, done_count } }) => [
      h("div", `${number(done_count)} of ${number(items_count)}`),
      h("progress", { value: done_count, max: items_count || 1, "aria-label": "Progress" }),
    ],
    "medium",
  ],
  ["Reviewers for each", (queue) => queue.reviewers_per_item, "number"],
  ["Made", (queue) => time(queue.created), "slim"],
  ["Actions", action, "actions"],
];

export default async function show(root) {
  const create = () => editQueue(null, ({ _id }) => leaveFor(`/queues/${_id}`));
  const advice = "Filter the traces, such as by a low rating, and add them to a queue.";
  const list = pagedList({
    path: QUEUES,
    fetch: fetchPage,
    draw: (queues) => table(COLUMNS, queues),
    none: () =>
      empty("queues", "No queues yet", advice, h("a.button", { href: "/traces" }, "Traces")),
  });
  await list.load();
  fill(
    root,
    heading(
      "Queues",
      "Calls that wait for reviewers. Each goes to as many people as its queue asks for.",
      button([icon("plus"), "New queue"], create, "primary writes"),
    ),
    list,
  );
}

function action({ _id, completed_at, metadata }) {
  if (completed_at) return badge("Complete", "good");
  const hasWork = metadata.items_count > metadata.done_count;
  return hasWork && h("a.button.small.reviews", { href: `/queues/${_id}/review` }, "Review");
}
