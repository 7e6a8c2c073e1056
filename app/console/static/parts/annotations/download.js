// The dialog that downloads annotations, or the training data in their corrections.

import { download, url } from "../../lib/api.js";
import { icon } from "../../lib/dom.js";
import { dialog, field, select } from "../../lib/forms.js";
import { button } from "../../lib/widgets.js";

const FORMATS = [
  ["jsonl", "JSON Lines"],
  ["csv", "CSV"],
  ["parquet", "Parquet"],
];
const TRAINING = { chat: "Chats", preference: "Preference pairs" };

/** `filters()` narrows the annotations, as the page shows them. Training data takes no filter. */
export function downloadButton(path, definitions, filters = () => ({})) {
  const corrections = definitions.filter(({ type }) => type === "correction");
  const choices = corrections.flatMap(({ key, title }) =>
    Object.entries(TRAINING).map(([profile, name]) => ({
      label: `${name}, from “${title}”`,
      query: { profile, key },
    })),
  );

  function ask() {
    const isFiltered = Object.keys(filters()).length > 0;
    const full = isFiltered ? "The annotations that match the filters" : "Every annotation";
    const contents = [{ label: full, query: filters() }, ...choices];
    const content = select(contents.map(({ label }, at) => [at, label]));
    const format = select(FORMATS);
    const hint = corrections.length
      ? "Chats and preference pairs use each span's latest correction by a reviewer."
      : "For chats and preference pairs, add a definition of the type “Corrected output”.";
    dialog({
      title: "Download",
      content: [field("Content", content, hint), field("Format", format)],
      action: "Download",
      submit: () => download(url(path, { ...contents[content.value].query, format: format.value })),
    });
  }
  return button([icon("download"), "Download"], ask);
}
