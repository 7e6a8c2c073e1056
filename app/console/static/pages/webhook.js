import { get, post, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { duration, secondsBetween } from "../lib/format.js";
import { confirmDanger, dialog } from "../lib/forms.js";
import { keepFresh, pagedList } from "../lib/lists.js";
import { given, leaveFor } from "../lib/place.js";
import {
  badge,
  button,
  crumbs,
  empty,
  facts,
  heading,
  subheading,
  table,
  time,
  toast,
} from "../lib/widgets.js";

const WEBHOOK = `/api/v1/webhooks/${given.webhook}`;
const STATUSES = {
  pending: ["Pending", "info"],
  succeeded: ["Delivered", "good"],
  failed: ["Failed", "bad"],
};

const COLUMNS = [
  ["Event", (delivery) => [h("strong", delivery.event), " ", subject(delivery)], "whole lead"],
  ["Status", ({ status }) => badge(...STATUSES[status]), "slim"],
  ["Attempt", ({ attempt }) => String(attempt), "slim"],
  ["Answer", answer],
  ["When", when, "slim"],
  ["Actions", bodyButton, "actions"],
];

const list = pagedList({
  path: `${WEBHOOK}/deliveries`,
  draw: (deliveries) => table(COLUMNS, deliveries),
  none: () => empty("webhooks", "No deliveries yet", "Send a test event to try the receiver."),
});

export default async function show(root) {
  const [webhook] = await Promise.all([get(WEBHOOK), list.load()]);
  fill(
    root,
    crumbs("Webhooks", "/webhooks"),
    heading(
      `Webhook ${webhook.id}`,
      null,
      button("Delete", () => askToDelete(webhook), "quiet bad"),
      button("Send test event", sendTest, "primary"),
    ),
    facts([
      ["URL", webhook.url],
      ["Events", webhook.events.join(", ")],
    ]),
    subheading("Deliveries", "A failed delivery is tried again for a day."),
    list,
  );
  keepFresh(list, () => 3000);
}

function subject({ event, body: { data } }) {
  if (event.startsWith("job.")) return h("a", { href: `/jobs/${data.id}` }, `Job ${data.id}`);
  if (event.startsWith("queue.")) return h("a", { href: `/queues/${data.id}` }, `Queue ${data.id}`);
  return null;
}

function answer({ error, response_status, retry_at }) {
  if (!error) return response_status && String(response_status);
  return h("span.text", error, !retry_at && " It is not tried again.");
}

function when({ finished_at, due_at }) {
  if (finished_at) return time(finished_at);
  const seconds = secondsBetween(Date.now(), due_at);
  return h("span.muted.nowrap", seconds < 1 ? "now" : `in ${duration(seconds)}`);
}

function bodyButton({ id, event, message_id, body }) {
  const content = () => [facts([["webhook-id", message_id]]), h("pre", JSON.stringify(body, null, 2))];
  const open = () => dialog({ title: event, content: content() });
  return button("Body", open, "quiet small", { "data-key": `body-${id}` });
}

async function sendTest() {
  const { status, response_status, error } = await post(`${WEBHOOK}/test`);
  if (status === "succeeded") toast(`Delivered. The receiver answered ${response_status}.`);
  else toast(error ?? "The event is not sent yet. Check that a worker is running.", "bad");
  await list.filter({});
}

function askToDelete({ id, url }) {
  confirmDanger(
    `Delete webhook ${id}?`,
    `Nothing more is sent to ${url}, not even pending deliveries.`,
    "Delete webhook",
    () => remove(WEBHOOK).then(() => leaveFor("/webhooks")),
  );
}
