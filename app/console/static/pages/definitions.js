import { get, post, put, remove } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { confirmDanger, dialog, field, input, lines, select, textarea } from "../lib/forms.js";
import { loading } from "../lib/lists.js";
import { button, chip, empty, heading, iconButton, table } from "../lib/widgets.js";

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
  const { data } = await get(DEFINITIONS);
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
  const title = input({ required: true, value: old?.title, placeholder: "Rating" });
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

  async function submit() {
    const definition = { key: key.value, title: title.value, type: type.value };
    if (!optionsField.hidden)
      definition.options =
        options.value === old?.options?.join("\n") ? old.options : lines(options.value);
    if (!rangeFields.hidden)
      Object.assign(definition, { min: min.valueAsNumber, max: max.valueAsNumber });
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
