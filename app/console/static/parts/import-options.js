// The controls that say how a file is read. Each shows the preview's guess until it is changed.

import { h } from "../lib/dom.js";
import { checkboxes, field, input, lines, select, textarea } from "../lib/forms.js";
import { CHOICES, LABELS } from "./import-advice.js";

export const NO_COLUMNS = Object.fromEntries(
  "anchor positive negative tags_column label metadata_column where ignore"
    .split(" ")
    .map((name) => [name, null]),
);

const asList = (value) => [value ?? []].flat();

/** The usual controls, and the rarer ones. `change` is given the options that differ. */
export function columnOptions({ columns, mapping }, options, change) {
  // Columns of one name can be told apart only by position.
  const isUnique = (name) => columns.indexOf(name) === columns.lastIndexOf(name);
  const choices = columns.flatMap((name, at) =>
    name ? [isUnique(name) ? [name, name] : [`${at + 1}`, `${name} (column ${at + 1})`]] : [],
  );
  const now = (name) => options[name] ?? mapping?.[name];
  const [anchor, ...joined] = options.anchor
    ? asList(options.anchor)
    : [mapping?.anchor, ...asList(mapping?.joined_to_anchor)];
  const texts = [anchor, now("positive"), ...asList(mapping?.more_positives)];
  const others = choices.filter(([value]) => !texts.includes(value));

  function column(name, none, hint, chosen = now(name)) {
    return field(LABELS[name], chooser(name, [["", none], ...choices], chosen, change), hint);
  }

  function several(name, legend, checked, asOption = (chosen) => chosen) {
    const boxes = checkboxes(legend, others, asList(checked));
    boxes.querySelectorAll("input").forEach((box, at) => (box.dataset.key = `${name}-${at}`));
    boxes.onchange = () => change({ [name]: asOption(boxes.chosen()) });
    return boxes;
  }

  if (options.into === "corpus") {
    const passage = chooser("positive", [["", "Choose…"], ...choices], now("positive"), change);
    const metadata = several("metadata_column", LABELS.metadata_column, options.metadata_column);
    return { usual: [field("Passage", passage), metadata], rare: [] };
  }
  const usual = [
    h(
      "div.grid.columns",
      column("anchor", "Choose…", "The query or question", anchor),
      column("positive", "Choose…", "The passage that answers it"),
      column("tags_column", "None", "Tags for each row"),
      column("label", "None", "Keeps rows marked 1 or yes"),
    ),
    several("negative", LABELS.negative, now("negative"), (chosen) => (chosen.length ? chosen : [""])),
    several("metadata_column", LABELS.metadata_column, options.metadata_column),
  ];
  const rare = [
    several("ignore", LABELS.ignore, options.ignore),
    anchor && several("anchor", "Add to the anchor", joined, (chosen) => [anchor, ...chosen]),
  ];
  return { usual, rare };
}

export function intoField(options, change) {
  const choices = [
    ["", "Pairs"],
    ["corpus", "Passages for the corpus"],
  ];
  return field("Its rows are", chooser("into", choices, options.into, change));
}

/** Made once, so that what is typed in it outlives each new preview. */
export function whereField(options, change) {
  const box = textarea({
    rows: 2,
    placeholder: "score>=4",
    "data-key": "where",
    onchange: () => change({ where: lines(box.value) }),
  });
  const element = field(LABELS.where, box, "One test on each line, with =, !=, >=, <=, > or <");
  element.show = () => (box.value = asList(options.where).join("\n"));
  element.show();
  return element;
}

export function fileOptions(preview, options, change) {
  const chosen = (name) => (options[name] === "\t" ? "tab" : options[name]);
  const choice = (name) => field(LABELS[name], chooser(name, CHOICES[name], chosen(name), change));
  const typed = (name, attributes) =>
    field(
      LABELS[name],
      input({
        value: options[name] ?? "",
        "data-key": name,
        onchange: (event) => change({ [name]: event.target.value }),
        ...attributes,
      }),
    );
  return h(
    "div.grid.columns",
    ["encoding", "delimiter", "header", "quoting", "format"].map(choice),
    typed("sheet", { placeholder: preview?.sheet ?? "For Excel files" }),
    ["lists", "pairing", "codes"].map(choice),
    typed("max_negatives", { type: "number", min: 0, placeholder: "All" }),
    choice("invalid_row_policy"),
  );
}

function chooser(name, choices, chosen, change) {
  const isListed = !chosen || choices.some(([value]) => value === String(chosen));
  return select(isListed ? choices : [...choices, [chosen, chosen]], chosen, {
    "data-key": name,
    onchange: (event) => change({ [name]: event.target.value || null }),
  });
}
