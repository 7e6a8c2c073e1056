// The controls that say how a file is read. Each shows the preview's guess until it is changed.

import { h } from "../lib/dom.js";
import { checkboxes, field, input, select } from "../lib/forms.js";

const NO_COLUMNS = { anchor: null, positive: null, negative: null, tags_column: null, label: null };
const ENCODINGS = [
  ["utf-8", "UTF-8"],
  ["cp1252", "Western (Excel's CSV)"],
  ["utf-16", "UTF-16 (Excel's Unicode text)"],
  ["cp1250", "Central European"],
  ["cp1251", "Cyrillic"],
  ["gb18030", "Chinese, simplified"],
  ["big5", "Chinese, traditional"],
  ["cp932", "Japanese"],
  ["cp949", "Korean"],
];
const SEPARATORS = [
  ["", "Automatic"],
  [",", "Comma"],
  [";", "Semicolon"],
  ["\t", "Tab"],
  ["|", "Bar"],
];
const FORMATS = [
  ["", "Automatic"],
  ["csv", "CSV"],
  ["tsv", "TSV"],
  ["jsonl", "JSON Lines"],
  ["json", "JSON array"],
  ["parquet", "Parquet"],
  ["xlsx", "Excel"],
];

/** `change` is given the options that differ. */
export function columnOptions({ columns, mapping }, options, change) {
  // Columns of one name can be told apart only by position.
  const isUnique = (name) => columns.indexOf(name) === columns.lastIndexOf(name);
  const choices = columns.flatMap((name, at) =>
    name ? [isUnique(name) ? [name, name] : [`${at + 1}`, `${name} (column ${at + 1})`]] : [],
  );
  const now = (name) => options[name] ?? mapping?.[name];
  const column = (name, label, none, hint) =>
    field(label, chooser(name, [["", none], ...choices], now(name), change), hint);

  const others = choices.filter(([value]) => value !== now("anchor") && value !== now("positive"));
  const negatives = checkboxes("Negatives", others, now("negative") ?? []);
  negatives.querySelectorAll("input").forEach((box, at) => (box.dataset.key = `negative-${at}`));
  negatives.onchange = () =>
    change({ negative: negatives.chosen().length ? negatives.chosen() : [""] });
  return [
    h(
      "div.grid.columns",
      column("anchor", "Anchor", "Choose…", "The query or question"),
      column("positive", "Positive", "Choose…", "The passage that answers it"),
      column("tags_column", "Tags column", "None", "Tags for each row"),
      column("label", "Label column", "None", "Keeps rows marked 1 or yes"),
    ),
    negatives,
  ];
}

export function fileOptions(preview, options, change) {
  const header = (changed) => change({ ...NO_COLUMNS, ...changed });
  const typed = (name, attributes) =>
    input({
      value: options[name] ?? "",
      "data-key": name,
      onchange: (event) => change({ [name]: event.target.value }),
      ...attributes,
    });
  return h(
    "div.grid.columns",
    field("Encoding", chooser("encoding", ENCODINGS, options.encoding, change)),
    field("Separator", chooser("delimiter", SEPARATORS, options.delimiter, change)),
    field(
      "First row",
      chooser(
        "header",
        [
          ["", "Names the columns"],
          ["false", "Is data"],
        ],
        options.header,
        header,
      ),
    ),
    field(
      "Double quotes",
      chooser(
        "quoting",
        [
          ["", "Enclose cells"],
          ["none", "Are plain text"],
        ],
        options.quoting,
        change,
      ),
    ),
    field("Format", chooser("format", FORMATS, options.format, change)),
    field("Sheet", typed("sheet", { placeholder: preview?.sheet ?? "For Excel files" })),
    field(
      "Negatives per row",
      typed("max_negatives", { type: "number", min: 0, placeholder: "All" }),
    ),
    field(
      "Bad rows",
      chooser(
        "invalid_row_policy",
        [
          ["", "Skip and list them"],
          ["fail", "Fail, and write nothing"],
        ],
        options.invalid_row_policy,
        change,
      ),
    ),
  );
}

function chooser(name, choices, chosen, change) {
  return select(choices, chosen, {
    "data-key": name,
    onchange: (event) => change({ [name]: event.target.value || null }),
  });
}
