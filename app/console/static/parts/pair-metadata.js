// A pair's metadata, to read and to edit, and who supplies the pair.

import { get } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";
import { clip } from "../lib/format.js";
import { input } from "../lib/forms.js";
import { D, datasetPage } from "../lib/place.js";
import { button, facts, iconButton } from "../lib/widgets.js";

const LINKS_IN_A_ROW = 3;

export const metadataText = (metadata) =>
  Object.entries(metadata)
    .map(([key, value]) => `${key}: ${value}`)
    .join("\n");

/** For a table's row. Each entry leads to the pairs that share it. */
export function metadataLinks(metadata) {
  const entries = Object.entries(metadata).filter(([, value]) => value !== "");
  const link = ([key, value]) =>
    h(
      "a.muted",
      { href: datasetPage("pairs", { [`metadata.${key}`]: value }) },
      h("small", clip(`${key}: ${value}`, 22)),
    );
  const more = entries.length - LINKS_IN_A_ROW;
  return [
    entries.slice(0, LINKS_IN_A_ROW).map((entry) => h("div.text", link(entry))),
    more > 0 && h("small.muted", `and ${more} more`),
  ];
}

/** `applyTo(metadata)` makes this person's changes to it, or gives undefined if there are none. */
export function metadataEditor(metadata = {}) {
  // JavaScript rounds such a number as it reads it, so saving it would store another.
  if (Object.values(metadata).some((value) => Math.abs(value) > 2 ** 53 && value.toFixed)) {
    const note = "It has a number too long for a browser, shown rounded. Edit it by the API.";
    const shown = h("div", facts([["Metadata", metadataText(metadata)]]), h("small", note));
    return Object.assign(shown, { applyTo: () => undefined });
  }
  const rows = h("div.stack.tight", Object.entries(metadata).map(entryRow));
  const add = () => rows.appendChild(entryRow(["", ""])).firstChild.focus();
  const more = button([icon("plus"), "Add metadata"], add, "quiet small");
  const element = h("fieldset", h("legend", "Metadata"), rows, h("div.row", more));
  element.applyTo = (newest) => {
    const entries = [...rows.children].map((row) => row.read());
    const typed = new Map(entries.filter(([key, value]) => key || value !== ""));
    const set = [...typed].filter(([key, value]) => metadata[key] !== value);
    const dropped = Object.keys(metadata).filter((key) => !typed.has(key));
    const kept = Object.entries(newest).filter(([key]) => !dropped.includes(key));
    return set.length || dropped.length ? Object.fromEntries([...kept, ...set]) : undefined;
  };
  return element;
}

function entryRow([key, value]) {
  const keyBox = input({ value: key, placeholder: "Key", "aria-label": "Metadata key" });
  const valueBox = input({ value, class: "grow", placeholder: "Value", "aria-label": "Value" });
  const drop = iconButton("close", `Remove ${key || "this entry"}`, () => row.remove());
  const row = h("div.row", keyBox, valueBox, drop);
  // A box drops line ends, so what was not touched is taken from the pair.
  const [shownKey, shownValue] = [keyBox.value, valueBox.value];
  row.read = () => [
    keyBox.value === shownKey ? key : keyBox.value,
    valueBox.value === shownValue ? value : likeOld(valueBox.value, value),
  ];
  return row;
}

/** A number or a boolean stays one, if what was typed spells one exactly. */
function likeOld(text, old) {
  if (typeof old === "boolean" && ["true", "false"].includes(text)) return text === "true";
  const isNumber = Number.isFinite(Number(text)) && String(Number(text)) === text;
  return typeof old === "number" && isNumber ? Number(text) : text;
}

export async function suppliersOf(pair) {
  const path = `${D}/examples/${pair.id}/suppliers`;
  const list = h("div.row", h("span.label", "Supplied by"));
  async function show(cursor) {
    const { data, next_cursor } = await get(path, { cursor });
    list.append(...data.map(supplierLink));
    if (!next_cursor) return;
    const more = button("More", () => show(next_cursor).then(() => more.remove()), "quiet small");
    list.append(more);
  }
  await show();
  return list;
}

function supplierLink({ kind, source, import_id, event_id }) {
  const link = (label, tab, query) => h("a", { href: datasetPage(tab, query) }, clip(label, 40));
  if (kind === "source") return link(`Source ${source}`, "pairs", { source });
  if (kind === "import") return link(`Import ${import_id}`, "imports", { job: import_id });
  if (kind === "promotion") return link(`Search ${event_id}`, "pairs", { event_id });
  return h("span", "A person");
}
