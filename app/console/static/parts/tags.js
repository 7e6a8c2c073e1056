// Origins and tags: showing them, choosing them, and renaming or deleting tags.

import { get, post, put, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { checkboxes, commaSeparated, confirmDanger, dialog, field, input } from "../lib/forms.js";
import { loading } from "../lib/lists.js";
import { D, P } from "../lib/place.js";
import { badge, chip, iconButton, notice } from "../lib/widgets.js";

const FEEDBACK_TAG = "retrieval_feedback";
const TONES = { search_feedback: "info", playground: "good" };

export const listTags = async () => (await get(`${D}/tags`)).data;
export const originBadge = (origin, label) => badge(label, TONES[origin]);
export const tagChip = (name) => chip(name, name.startsWith("audit:") ? "warn" : null);
export const tagChoices = (tags) =>
  tags.map((tag) => [tag.id, `${tag.name} (${number(tag.count)})`]);

/** On a promoted pair the feedback tag would only repeat the origin. */
export function originAndTags(pair, names) {
  const shown = names.filter(
    (name) => !(name === FEEDBACK_TAG && pair.origin === "search_feedback"),
  );
  return h("div.chips", originBadge(pair.origin, pair.origin_label), shown.map(tagChip));
}

export const namesOf = (ids, tags) =>
  tags.filter((tag) => ids.includes(tag.id)).map((tag) => tag.name);

/** The project's tags to check, and new ones to type. `ids()` makes the new ones. */
export function tagPicker(tags, checked = []) {
  const known = checkboxes(
    "Tags",
    tags.map((tag) => [tag.id, tag.name]),
    checked,
  );
  const typed = input({ placeholder: "Names, between commas" });
  const element = h("div.stack", known, field("New tags", typed));
  element.names = () => [...namesOf(known.chosen(), tags), ...commaSeparated(typed.value)];
  element.ids = async () => {
    const ids = new Set(known.chosen());
    for (const name of commaSeparated(typed.value)) ids.add((await post(`${D}/tags`, { name })).id);
    return [...ids];
  };
  return element;
}

export async function manageTags(onClose) {
  const list = loading(async () => {
    const tags = await listTags();
    return tags.length
      ? tags.map(row)
      : notice(null, "No tags yet. Select some pairs to tag them.");
  });

  function row(tag) {
    const path = `${P}/tags/${tag.id}`;
    function rename() {
      const name = input({ required: true, value: tag.name });
      const submit = () => put(path, { name: name.value }).then(list.load);
      dialog({ title: "Rename tag", content: field("Name", name), action: "Rename", submit });
    }
    return h(
      "div.row",
      h("span.grow.text", tag.name),
      h("small", `${count(tag.count, "pair")} here`),
      iconButton("edit", `Rename ${tag.name}`, rename),
      iconButton("trash", `Delete ${tag.name}`, () => deleteTag(tag, path)),
    );
  }

  function deleteTag(tag, path) {
    const explanation = `“${tag.name}” can be deleted if no pair of the project has it.`;
    confirmDanger("Delete this tag?", explanation, "Delete tag", () =>
      remove(path).then(list.load),
    );
  }

  await list.load();
  dialog({ title: "Tags of this project", content: list }).addEventListener("close", onClose);
}
