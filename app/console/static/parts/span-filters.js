// The filters of Traces and Logs. They are kept in the address, under the API's own names.

import { h, icon, redraw } from "../lib/dom.js";
import { clip, words } from "../lib/format.js";
import { debounced, dialog, field, input, select } from "../lib/forms.js";
import { asked } from "../lib/place.js";
import { button } from "../lib/widgets.js";
import { allDefinitions } from "./annotations/panel.js";

const KINDS = ["chat_completion", "responses", "deployment", "retrieval", "other"];
const TIME = "datetime-local";
// Those of the dialog, each with its label and its type of input.
const FIELDS = {
  model: ["Model"],
  name: ["Span name"],
  user_id: ["User"],
  session_id: ["Session"],
  trace_id: ["Trace"],
  error: ["Error"],
  since: ["Received from", TIME],
  until: ["Received before", TIME],
  key: ["Annotation"],
  value: ["Value"],
  min: ["At least", "number"],
  max: ["At most", "number"],
  annotated_since: ["Annotated from", TIME],
  annotated_until: ["Annotated before", TIME],
};
const NEED_A_KEY = ["value", "min", "max", "annotated_since", "annotated_until"];

export const FILTERS = ["q", "kind", "status", ...Object.keys(FIELDS)];

const cleared = (names) => Object.fromEntries(names.map((name) => [name, null]));

/** The search box, the choosers, and a chip for each other filter that is on. */
export function filterBar(list, hasKinds) {
  const chips = h("div.row.filters");
  const search = input({
    type: "search",
    placeholder: "Search inputs, outputs and ids",
    "aria-label": "Search",
    maxlength: 256,
    value: asked("q").q,
  });
  search.oninput = debounced(() => list.filter({ q: search.value }));

  function change(changes) {
    list.filter(changes);
    drawChips();
  }

  function chip([name, value]) {
    const [label, type] = FIELDS[name];
    const shown = type === TIME ? new Date(value).toLocaleString() : clip(value, 40);
    const remove = () => change(cleared(name === "key" ? [name, ...NEED_A_KEY] : [name]));
    return button([h("span.text", `${label}: ${shown}`), icon("close")], remove, "small", {
      title: "Remove this filter",
    });
  }

  function drawChips() {
    redraw(chips, Object.entries(asked(...Object.keys(FIELDS))).map(chip));
  }

  drawChips();
  const choices = (names) => names.map((name) => [name, name === "ok" ? "OK" : words(name)]);
  return [
    h(
      "div.row",
      search,
      hasKinds && list.chooser("kind", "Kind", choices(KINDS)),
      list.chooser("status", "Status", choices(["ok", "error"])),
      button("More filters", () => askForFilters(change)),
    ),
    chips,
  ];
}

async function askForFilters(onChange) {
  const now = asked(...Object.keys(FIELDS));
  const definitions = await allDefinitions();
  const controls = Object.fromEntries(
    Object.entries(FIELDS).map(([name, [, type]]) => {
      const value = type === TIME && now[name] ? asLocalTime(now[name]) : now[name];
      return [name, input({ type, value, step: type === "number" ? "any" : type && 1 })];
    }),
  );
  const keys = definitions.map(({ key, title }) => [key, title]);
  controls.key = select([["", "Any, or none"], ...keys], now.key);
  const suggestions = h("datalist", { id: "annotation-values" });
  controls.value.setAttribute("list", suggestions.id);

  function followKey() {
    const { type, options } = definitions.find(({ key }) => key === controls.key.value) ?? {};
    for (const name of NEED_A_KEY)
      controls[name].disabled = !type || (FIELDS[name][1] === "number" && type !== "range");
    const values = type === "boolean" ? ["true", "false"] : (options ?? []);
    suggestions.replaceChildren(...values.map((value) => h("option", { value })));
  }

  function typed([name, { value, disabled }]) {
    if (disabled || !value) return [name, null];
    return [name, FIELDS[name][1] === TIME ? new Date(value).toISOString() : value];
  }

  controls.key.onchange = followKey;
  followKey();
  const fields = Object.entries(FIELDS).map(([name, [label]]) => field(label, controls[name]));
  dialog({
    title: "Filters",
    content: [h("div.grid.filter-fields", fields), suggestions],
    action: "Apply",
    look: "wide",
    submit: () => onChange(Object.fromEntries(Object.entries(controls).map(typed))),
  });
}

function asLocalTime(instant) {
  const time = new Date(instant);
  return new Date(time - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19);
}
