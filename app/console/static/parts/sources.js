// Sources: choosing one for an import, and agreeing to what its sync removes.

import { everything, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { dialog, field, input } from "../lib/forms.js";
import { D } from "../lib/place.js";
import { notice, table } from "../lib/widgets.js";
import { textColumns } from "./pair-table.js";

export const listSources = async () =>
  (await everything(`${D}/sources`)).filter((source) => source.holds === "pairs");

/** `onChange` is given the name, or null for none. */
export async function sourceField(name, onChange) {
  const option = (source) => h("option", { value: source.name }, count(source.count, "pair"));
  const box = input({
    value: name ?? "",
    list: "sources",
    maxlength: 100,
    placeholder: "None: only add pairs",
    onchange: () => onChange(box.value.trim() || null),
  });
  const hint = "The file replaces what this source gave before. You see what goes before it does.";
  const known = h("datalist", { id: "sources" }, (await listSources()).map(option));
  return [field("Source", box, hint), known];
}

/** Given a sync's ended dry run, calls `start(options)` once the person agrees to its removals. */
export async function confirmSync({ status, counts, result, error }, start) {
  const isGuarded = error?.error === "too_many_removals";
  if (status !== "succeeded" && !isGuarded) return;
  if (!isGuarded && !counts.removed && !counts.passages_removed) return start({});
  const noun = result.into === "corpus" ? "passage" : "pair";
  const passages = counts.passages_removed ? ` and ${count(counts.passages_removed, "passage")}` : "";
  const ids = result.removed_ids;
  const shown = ids.length ? (await get(`${D}/examples`, { ids, limit: 100 })).data : [];
  const kept = counts.kept ? `. Other suppliers keep ${number(counts.kept)} that it lost` : "";
  const columns = textColumns()
    .slice(0, 2)
    .map(([title, cell]) => [title, cell, "whole"]);
  dialog({
    title: `Remove ${count(counts.removed, noun)}${passages} of ${result.source}?`,
    content: [
      isGuarded && notice("warn", error.cause),
      h("p.muted", `The file adds ${count(counts.created, noun)}${kept}.`),
      shown.length > 0 &&
        shown.length < counts.removed &&
        h("p.muted", `The first ${shown.length} to be removed:`),
      shown.length > 0 && table(columns, shown, "fixed"),
    ],
    action: "Remove and import",
    look: "wide",
    danger: true,
    submit: () => start({ allow_removals: isGuarded }),
  });
}
