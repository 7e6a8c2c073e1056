// The options that an error offers as its fix, in the words of the import page's controls.

import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { button, notice } from "../lib/widgets.js";

export const LABELS = {
  anchor: "Anchor",
  positive: "Positive",
  negative: "Negatives",
  tags_column: "Tags column",
  label: "Label column",
  metadata_column: "Keep as metadata",
  where: "Keep only rows where",
  ignore: "Does not matter",
  encoding: "Encoding",
  delimiter: "Separator",
  header: "First row",
  quoting: "Double quotes",
  format: "Format",
  sheet: "Sheet",
  lists: "Cells like ['a', 'b']",
  pairing: "Lists side by side",
  codes: "Ids, or yes and no",
  max_negatives: "Negatives per row",
  invalid_row_policy: "Bad rows",
};
const AUTOMATIC = ["", "Automatic"];
export const CHOICES = {
  encoding: [
    ["utf-8", "UTF-8"],
    ["cp1252", "Western (Excel's CSV)"],
    ["cp1250", "Central European"],
    ["cp1251", "Cyrillic"],
    ["cp1253", "Greek"],
    ["cp1254", "Turkish"],
    ["cp1255", "Hebrew"],
    ["cp1256", "Arabic"],
    ["cp874", "Thai"],
    ["gb18030", "Chinese, simplified"],
    ["big5", "Chinese, traditional"],
    ["cp932", "Japanese"],
    ["cp949", "Korean"],
    ["utf-16-le", "UTF-16, little-endian"],
    ["utf-16-be", "UTF-16, big-endian"],
  ],
  delimiter: [AUTOMATIC, [",", "Comma"], [";", "Semicolon"], ["tab", "Tab"], ["|", "Bar"]],
  header: [
    ["", "Names the columns"],
    ["false", "Is data"],
  ],
  quoting: [AUTOMATIC, ["standard", "Enclose cells"], ["none", "Are plain text"]],
  format: [
    AUTOMATIC,
    ["csv", "CSV"],
    ["tsv", "TSV"],
    ["jsonl", "JSON Lines"],
    ["json", "JSON"],
    ["parquet", "Parquet"],
    ["xlsx", "Excel"],
  ],
  lists: [AUTOMATIC, ["parse", "Are lists"], ["text", "Are text"]],
  pairing: [AUTOMATIC, ["position", "Pair by position"], ["all", "Pair each with each"]],
  codes: [AUTOMATIC, ["keep", "Are the texts"]],
  invalid_row_policy: [
    ["skip", "Skip and list them"],
    ["fail", "Fail, and write nothing"],
  ],
};

const labelOf = (name) => LABELS[name] ?? words(name);

function setting([name, value]) {
  const choice = CHOICES[name]?.find(([key]) => key === String(value));
  return `${labelOf(name)}: ${choice?.[1] ?? ([value].flat().join(", ") || "None")}`;
}

/** A fix's options: those that it gives, and those that the person must choose. */
function parts({ options, placeholders }) {
  const isOpen = ([, value]) => placeholders.some((one) => String(value).includes(one));
  const all = Object.entries(options);
  return { given: all.filter((one) => !isOpen(one)), open: all.filter(isOpen) };
}

function toChoose(open) {
  const named = ([name, value]) =>
    `“${labelOf(name)}”${name === "where" ? `, as in ${[value].flat().at(-1)}` : ""}`;
  return open.length > 0 && `choose ${open.map(named).join(" and ")}`;
}

/** The message of an error or a reject, for where there are no controls to change. */
export function explained({ message, cause, fixes }) {
  if (!fixes?.length) return message;
  if (fixes.length > 4) return cause;
  const sentence = (fix) => {
    const { given, open } = parts(fix);
    const steps = [...given.map((one) => `set “${setting(one)}”`), toChoose(open)];
    return `${fix.reason}, ${steps.filter(Boolean).join(" and ")}.`;
  };
  return [cause, ...fixes.map(sentence)].join(" ");
}

/** The error, with a button for each fix. `change` is given the fix's options. */
export function advice({ message, cause, fixes = [] }, change) {
  const isLong = fixes.length > 4;
  function offer(fix) {
    const { given, open } = parts(fix);
    const label = isLong ? fix.reason : given.map(setting).join(", ");
    const apply = given.length > 0 && button(label, () => change(Object.fromEntries(given)), "small");
    if (isLong) return apply;
    const rest = toChoose(open);
    const lead = `${fix.reason}${apply ? ":" : `, ${rest} below.`}`;
    return h("div.row", h("span", lead), apply, apply && rest && h("span", `and ${rest}`));
  }
  const offers = h(isLong ? "div.row" : "div.stack.tight", fixes.map(offer));
  return notice("warn", h("div.stack.tight", h("p.text", cause ?? message), fixes.length > 0 && offers));
}
