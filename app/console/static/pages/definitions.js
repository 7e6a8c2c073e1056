import { ApiError, get, post, put, remove } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { clip } from "../lib/format.js";
import { confirmDanger, dialog, field, input, lines, select, textarea } from "../lib/forms.js";
import { loading } from "../lib/lists.js";
import { button, chip, empty, heading, iconButton, table } from "../lib/widgets.js";
import { allDefinitions } from "../parts/annotations/panel.js";

const DEFINITIONS = "/api/v1/annotation-definitions";
const TYPES = {
  single_select: "One option",
  multi_select: "Several options",
  range: "Number in a range",
  boolean: "Yes or no",
  text: "Text",
  correction: "Corrected output",
};

const pathOf = ({ key }) => `${DEFINITIONS}/${encodeURIComponent(key)}`;
const createButton = () => button([icon("plus"), "New definition"], () => edit(), "primary writes");

const COLUMNS = [
  ["Title", (definition) => h("strong.text", definition.title), "whole lead"],
  ["Key", (definition) => h("code", definition.key)],
  ["Type", (definition) => TYPES[definition.type]],
  [
    "Values",
    ({ options, min, max }) =>
      options
        ? h(
            "div.chips",
            options.map((option) => chip(option)),
          )
        : min != null && `${min} to ${max}`,
  ],
  ["Actions", actions, "actions"],
];

const list = loading(async () => {
  const data = await allDefinitions();
  const advice =
    "A definition names a thing to ask about a span, such as a rating or a list of defects, " +
    "and the values that it takes.";
  return data.length
    ? table(COLUMNS, data)
    : empty("definitions", "No definitions yet", advice, createButton());
});

export default async function show(root) {
  await list.load();
  fill(
    root,
    heading(
      "Definitions",
      "What can be annotated on a span, and the values that each key takes.",
      createButton(),
    ),
    list,
  );
}

function actions(definition) {
  const explanation = `“${definition.title}” can be deleted only while no annotation has it.`;
  const askToDelete = () =>
    confirmDanger("Delete this definition?", explanation, "Delete definition", () =>
      remove(pathOf(definition)).then(list.load),
    );
  return h(
    "div.row.writes",
    iconButton("edit", `Edit ${definition.key}`, () => edit(definition)),
    iconButton("trash", `Delete ${definition.key}`, askToDelete),
  );
}

function edit(old) {
  const title = input({ required: true, pattern: ".*\\S.*", value: old?.title, placeholder: "Rating" });
  const key = input({
    required: true,
    value: old?.key,
    placeholder: "rating",
    disabled: Boolean(old),
  });
  const type = select(Object.entries(TYPES), old?.type);
  const options = textarea({ value: old?.options?.join("\n"), placeholder: "good\nbad" });
  const [min, max] = [old?.min ?? 1, old?.max ?? 5].map((value) =>
    input({ type: "number", step: "any", value }),
  );
  const optionsField = field("Options", options, "One to a line.");
  const rangeFields = h("div.grid", field("Lowest", min), field("Highest", max));
  type.onchange = () => {
    optionsField.hidden = !type.value.endsWith("_select");
    rangeFields.hidden = type.value !== "range";
  };
  type.onchange();

  let seen = old;
  async function refuseIfChanged() {
    const current = await get(pathOf(old));
    if (JSON.stringify(current) === JSON.stringify(seen)) return;
    seen = current;
    list.load();
    const values = current.options?.join(", ") ?? TYPES[current.type];
    const message =
      `Someone else has changed this meanwhile, to “${current.title}”: ${clip(values)}. ` +
      "Cancel to start from theirs, or save again to replace it.";
    throw new ApiError(409, { error: "conflict", message });
  }

  async function submit() {
    const definition = { key: old?.key ?? key.value.trim(), title: title.value.trim(), type: type.value };
    if (!optionsField.hidden)
      definition.options =
        options.value === old?.options?.join("\n") ? old.options : lines(options.value);
    if (!rangeFields.hidden)
      Object.assign(definition, { min: min.valueAsNumber, max: max.valueAsNumber });
    if (old) await refuseIfChanged();
    await (old ? put(pathOf(old), definition) : post(DEFINITIONS, definition));
    await list.load();
  }

  const content = [
    field("Title", title),
    field("Key", key, "The name that clients send."),
    field("Type", type),
    optionsField,
    rangeFields,
  ];
  dialog({ title: old ? "Edit definition" : "New definition", content, submit });
}
