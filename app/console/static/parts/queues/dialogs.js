// Making and changing a queue, and filling one from a list of spans.

import { patch, post } from "../../lib/api.js";
import { h, icon } from "../../lib/dom.js";
import { checkboxes, dialog, field, input, select, textarea } from "../../lib/forms.js";
import { leaveFor } from "../../lib/place.js";
import { button, chip } from "../../lib/widgets.js";
import { allDefinitions } from "../annotations/panel.js";
import { finished } from "../job-status.js";
import { allQueues, queueApi, QUEUES } from "./api.js";

/** `read()` gives only what differs from `old`, so that it undoes nobody else's change. */
function queueFields(definitions, old) {
  const name = input({ required: true, pattern: ".*\\S.*", value: old?.display_name });
  const description = textarea({ value: old?.description, placeholder: "Optional" });
  const reviewers = input({
    type: "number",
    required: true,
    min: 1,
    max: 100,
    value: old?.reviewers_per_item ?? 1,
  });
  const questions = checkboxes(
    "Questions (all, if none is ticked)",
    definitions.map(({ key, title }) => [key, title]),
    old?.human_review_ids,
  );
  const element = h(
    "fieldset.stack",
    field("Name", name),
    field("Instructions", description, "Reviewers see them above each call."),
    questions,
    field("Reviewers for each item", reviewers, "With two or more, disputes show."),
  );
  const values = () => ({
    display_name: name.value.trim(),
    description: description.value,
    human_review_ids: questions.chosen(),
    reviewers_per_item: reviewers.valueAsNumber,
  });
  const before = old ? values() : {};
  const differs = ([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]);
  element.read = () => Object.fromEntries(Object.entries(values()).filter(differs));
  return element;
}

export async function editQueue(old, onSaved) {
  const fields = queueFields(await allDefinitions(), old);
  const save = () => (old ? patch(queueApi(old._id), fields.read()) : post(QUEUES, fields.read()));
  dialog({
    title: old ? "Edit queue" : "New queue",
    content: fields,
    submit: () => save().then(onSaved),
  });
}

/** `currentFilter()` gives the list's filters. */
export const addToQueueButton = (currentFilter) =>
  button([icon("queues"), "Add to a queue"], () => fillQueue(currentFilter()), "writes");

async function fillQueue(filter) {
  const [queues, definitions] = await Promise.all([allQueues(), allDefinitions()]);
  const target = select([["", "A new queue"], ...queues.map((one) => [one._id, one.display_name])]);
  const fields = queueFields(definitions);
  const limit = input({ type: "number", min: 1, value: 200, placeholder: "All" });
  target.onchange = () => (fields.hidden = fields.disabled = target.value !== "");
  const conditions = Object.entries(filter).map(([name, value]) => chip(`${name}: ${value}`));

  async function submit() {
    if (!target.value) {
      // Once made, it is the chosen queue, so that trying again makes no second one.
      const { _id, display_name } = await post(QUEUES, fields.read());
      target.append(h("option", { value: _id, selected: true }, display_name));
      target.onchange();
    }
    const wanted = { filter, limit: limit.valueAsNumber || null };
    await finished(await post(`${queueApi(target.value)}/fill`, wanted));
    await leaveFor(`/queues/${target.value}`);
  }

  dialog({
    title: "Add spans to a queue",
    content: [
      conditions.length ? h("div.chips", conditions) : h("p.muted", "No filter is set."),
      field("At most", limit, "The newest spans that match. Leave it empty for all."),
      field("Queue", target),
      fields,
    ],
    action: "Add spans",
    submit,
  });
}
