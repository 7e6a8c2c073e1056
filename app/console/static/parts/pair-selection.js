// Checked pairs, or all that match the filter, and the bar that tags or deletes them.

import { get, post } from "../lib/api.js";
import { h, icon, redraw } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { checkboxes, confirmDanger, dialog } from "../lib/forms.js";
import { D } from "../lib/place.js";
import { button, iconButton, toast } from "../lib/widgets.js";
import { countText, finished } from "./job-status.js";
import { listTags, tagPicker } from "./tags.js";

const OUT_OF_DATE = ["count_changed", "embedding_example_revision_conflict"];

/** For one page of pairs. Gives the table's column of check boxes, and the bar. */
export function selection({ data: pairs, total_count }, filter, onChange) {
  const boxes = new Map(
    pairs.map((pair) => [pair, checkbox(`Select pair ${pair.id}`, () => update())]),
  );
  const pageBox = checkbox("Select this page", () => checkAll(pageBox.checked));
  const bar = h("div.selection.card.row", {
    role: "toolbar",
    "aria-label": "Selection",
    hidden: true,
  });
  let allMatches = false;

  const checked = () => pairs.filter((pair) => boxes.get(pair).checked);
  const amount = () => count(allMatches ? total_count : checked().length, "pair");

  function checkAll(state, widen) {
    for (const box of boxes.values()) box.checked = state;
    update(widen);
  }

  function update(widen = false) {
    allMatches = widen;
    pageBox.checked = checked().length === pairs.length;
    bar.hidden = !checked().length;
    pageBox.indeterminate = !bar.hidden && !pageBox.checked;
    redraw(
      bar,
      h("strong", `${amount()} selected`),
      !allMatches &&
        total_count > pairs.length &&
        button(`Select all ${number(total_count)}`, () => checkAll(true, true), "quiet small"),
      button([icon("tag"), "Add tags"], addTags, "small"),
      button("Remove tags", removeTags, "small"),
      button("Delete", deletePairs, "small bad"),
      iconButton("close", "Clear the selection", () => checkAll(false)),
    );
  }

  async function addTags() {
    const picker = tagPicker(await listTags());
    const submit = async () =>
      retag("add_tags", await picker.ids(), (old, ids) => [...new Set([...old, ...ids])]);
    dialog({ title: `Add tags to ${amount()}`, content: picker, action: "Add tags", submit });
  }

  async function removeTags() {
    const isHeld = (tag) =>
      allMatches ? tag.count : checked().some((pair) => pair.tag_ids.includes(tag.id));
    const held = (await listTags()).filter(isHeld);
    if (!held.length) return toast("These pairs have no tags.");
    const picker = checkboxes(
      "Tags",
      held.map((tag) => [tag.id, tag.name]),
    );
    const submit = () =>
      retag("remove_tags", picker.chosen(), (old, ids) => old.filter((id) => !ids.includes(id)));
    dialog({
      title: `Remove tags from ${amount()}`,
      content: picker,
      action: "Remove tags",
      submit,
    });
  }

  async function retag(action, tag_ids, combine) {
    if (!tag_ids.length) return;
    if (allMatches) return queue({ action, tag_ids });
    const item = (pair) => ({
      example_id: pair.id,
      expected_revision: pair.revision,
      tag_ids: combine(pair.tag_ids, tag_ids),
    });
    await post(`${D}/examples/tags`, { items: checked().map(item) })
      .catch(catchUp)
      .finally(onChange);
    toast(`The tags of ${amount()} are saved.`);
  }

  /** So that another press builds on the pairs as they are now. */
  async function catchUp(refusal) {
    const reread = async (pair) => Object.assign(pair, await get(`${D}/examples/${pair.id}`));
    if (refusal.status === 409) await Promise.all(checked().map(reread));
    throw refusal;
  }

  function deletePairs() {
    const kept = allMatches && filter.import_id ? " Pairs that have another supplier stay." : "";
    const revisions = checked().map((pair) => [pair.id, pair.revision]);
    const chosen = !allMatches && {
      filter: { ids: revisions.map(([id]) => id) },
      expected_count: revisions.length,
      expected_revisions: Object.fromEntries(revisions),
    };
    confirmDanger(
      `Delete ${amount()}?`,
      `This cannot be undone. Frozen versions keep their copies.${kept}`,
      "Delete pairs",
      () => queue({ action: "delete", ...chosen }),
    );
  }

  /** After a conflict the dialog closes and the list is read again, since both are out of date. */
  async function queue(change) {
    const seen = { filter, all: true, expected_count: total_count };
    try {
      const job = await post(`${D}/examples/bulk`, { ...seen, ...change });
      toast(`Job ${job.id} is changing ${amount()}.`);
      finished(job).then(report).finally(onChange);
    } catch (error) {
      if (!OUT_OF_DATE.includes(error.code)) throw error;
      toast(error.message, "bad");
      await onChange();
    }
  }

  const title = h("label.option", pageBox, h("span.unseen", "Select this page"));
  return { column: [title, (pair) => boxes.get(pair), "pick edits"], bar };
}

function report({ id, counts }) {
  const told = Object.entries(counts).map(countText);
  toast(`Job ${id} is done: ${told.join(", ")}.`, counts.rejected ? "warn" : "good");
}

function checkbox(label, onchange) {
  return h("input", { type: "checkbox", "aria-label": label, onchange });
}
