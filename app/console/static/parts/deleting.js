// Dialogs that delete for good. Each shows a dry run's counts, and asks for a word to be typed.

import { ApiError, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { dialog, field, input } from "../lib/forms.js";
import { button, notice, toast } from "../lib/widgets.js";
import { countText, finished } from "./job-status.js";

const SPANS = "/api/v1/spans/bulk";
const ERASURES = "/api/v1/erasures";

function inWords(counts) {
  const some = Object.entries(counts).filter(([, amount]) => amount);
  const named = ([name, amount]) => countText([name.replace("_", " "), amount]);
  return some.map(named).join(", ") || "nothing";
}

const checkbox = (label) => {
  const box = h("input", { type: "checkbox" });
  return [box, h("label.option", box, h("span.text", label))];
};

function askToType({ title, counts, word, more, action, submit }) {
  const typed = input({ required: true });
  dialog({
    title,
    action,
    danger: true,
    content: [
      h("p.text", `This takes ${inWords(counts)}. It cannot be undone.`),
      more,
      field(h("span.text", "To go on, type ", h("strong", word)), typed),
    ],
    submit() {
      if (typed.value.trim() === word.trim()) return submit();
      throw new ApiError(400, { error: "not_confirmed", message: `Type ${word} to go on.` });
    },
  });
}

/** `what` is "dataset" or "project", and `path` is its path in the API. */
export async function askToDelete(what, name, path, onDeleted) {
  const start = async (query) => finished(await remove(path, null, { query }));
  const { counts } = await start({ dry_run: true, delete_versions: true });
  const [versions, option] = checkbox(`Delete its ${count(counts.versions, "frozen version")} too`);
  versions.required = counts.versions > 0;
  askToType({
    title: `Delete the ${what} ${name}`,
    counts,
    word: name,
    more: versions.required && option,
    action: `Delete ${what}`,
    async submit() {
      await start({ confirm: name, delete_versions: versions.checked });
      toast(`${name} is deleted.`);
      await onDeleted();
    },
  });
}

/** `currentFilter()` gives the list's filter, as query strings. */
export function deleteSpansButton(currentFilter, onDeleted) {
  async function ask() {
    const request = { filter: currentFilter(), action: "delete", all: true };
    const { counts } = await finished(await post(SPANS, { ...request, dry_run: true }));
    if (!counts.spans) return toast("No spans match.", "warn");
    const isFiltered = Object.keys(request.filter).length > 0;
    askToType({
      title: isFiltered ? "Delete the spans that match" : "Delete all spans",
      counts,
      word: String(counts.spans),
      action: "Delete spans",
      async submit() {
        const job = await finished(await post(SPANS, { ...request, expected_count: counts.spans }));
        toast(`Deleted ${inWords(job.counts)}.`);
        await onDeleted();
      },
    });
  }
  return button("Delete…", ask, "writes");
}

/** `suggestedId()` gives the id to begin with, if there is one. */
export function eraseButton(suggestedId, onErased) {
  function ask() {
    const id = input({ required: true, value: suggestedId() ?? "" });
    const [reviewer, option] = checkbox("Also what a key of this name wrote as itself");
    dialog({
      title: "Erase a person",
      action: "Find their data",
      content: [field("Their id", id, "The user id of their spans, ratings and searches."), option],
      async submit() {
        const request = { identity_id: id.value, reviewer: reviewer.checked };
        confirm(request, await finished(await post(ERASURES, { ...request, dry_run: true })));
      },
    });
  }

  function confirm(request, { counts: { jobs, ...counts }, result }) {
    askToType({
      title: `Erase ${request.identity_id}`,
      counts: { ...counts, "job records": jobs },
      word: request.identity_id,
      more: whatStays(result),
      action: "Erase",
      async submit() {
        const job = await finished(await post(ERASURES, request));
        const stays = whatStays(job.result);
        if (stays) dialog({ title: "Erased, but for these", content: stays });
        else toast("Their data is erased.");
        await onErased();
      },
    });
  }
  return button("Erase a person…", ask, "writes");
}

function whatStays({ kept_pairs, kept_pair_count, versions }) {
  const ids = kept_pairs.slice(0, 20).map((pair) => pair.example_id);
  const lines = versions.map(
    ({ version_id, project, pairs }) =>
      `Version ${version_id} in ${project} is frozen, and keeps ${count(pairs, "pair")} of theirs.`,
  );
  if (kept_pair_count) {
    const which = ids.join(", ") + (kept_pair_count > ids.length ? ", …" : "");
    lines.push(`Another supplier keeps ${count(kept_pair_count, "pair")} of theirs: ${which}.`);
  }
  const list = h("div.stack.tight", lines.map((line) => h("p.text", line)));
  return lines.length > 0 && notice("warn", list);
}
