import { post } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { checkboxes, dialog, field, input, secretField } from "../lib/forms.js";
import { pagedList } from "../lib/lists.js";
import { button, chip, empty, heading, notice, table, time } from "../lib/widgets.js";

const WEBHOOKS = "/api/v1/webhooks";
const EVENTS = ["job.succeeded", "job.failed", "job.cancelled", "queue.completed"];

const COLUMNS = [
  ["URL", ({ id, url }) => h("a.text", { href: `/webhooks/${id}` }, url), "whole lead"],
  ["Events", ({ events }) => h("div.row", events.map((name) => chip(name)))],
  ["Made", (webhook) => time(webhook.created_at), "slim"],
];

const list = pagedList({
  path: WEBHOOKS,
  draw: (webhooks) => table(COLUMNS, webhooks),
  none: () =>
    empty("webhooks", "No webhooks yet", "With one, a pipeline need not poll for work to end."),
});

export default async function show(root) {
  await list.load();
  fill(
    root,
    heading(
      "Webhooks",
      "Feedline calls these URLs when a bulk job ends or a queue is completed.",
      button([icon("plus"), "New webhook"], create, "primary"),
    ),
    list,
  );
}

function create() {
  const url = input({ type: "url", required: true, maxlength: 2000, placeholder: "https://" });
  const choices = EVENTS.map((name) => [name, name]);
  const events = checkboxes("Events", choices, EVENTS);
  const problem = h("div.stack");

  async function submit() {
    const isEmpty = !events.chosen().length;
    fill(problem, isEmpty && notice("bad", "Choose at least one event."));
    if (isEmpty) return false;
    const { secret } = await post(WEBHOOKS, { url: url.value, events: events.chosen() });
    const hint = "The receiver verifies deliveries with it. It cannot be shown again.";
    dialog({ title: "Webhook made", content: secretField("Signing secret", secret, hint) });
    await list.load();
  }

  const content = [field("URL", url), events, problem];
  dialog({ title: "New webhook", content, action: "Make webhook", submit });
}
