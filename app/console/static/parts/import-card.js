// An import's job, with what only an import has: its pairs, and taking it back.

import { post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { confirmDanger } from "../lib/forms.js";
import { datasetApi, datasetPage } from "../lib/place.js";
import { button, facts } from "../lib/widgets.js";
import { jobCard } from "./job-card.js";

export function importCard(first, { onEnd, more } = {}) {
  const takenBack = h("div.stack");
  const reading = h("details");

  function takeBack(job) {
    const explanation =
      "This deletes the pairs that the import created. Those edited, promoted or saved since " +
      "are kept, and so are tags that it gave to earlier pairs.";
    confirmDanger("Take this import back?", explanation, "Take back", async () => {
      const change = { action: "delete", filter: { import_id: job.id } };
      const deletion = await post(
        `${datasetApi(job.project, job.dataset_id)}/examples/bulk`,
        change,
      );
      fill(takenBack, jobCard(deletion, { onEnd }));
    });
  }

  function actions(job) {
    reading.hidden = !job.result?.mapping;
    if (!reading.hidden) fill(reading, h("summary", "How the file was read"), layoutOf(job.result));
    const wrote = job.finished_at && job.counts.created > 0 && !job.result.dry_run;
    return [
      more?.(job),
      wrote && button("Take back", () => takeBack(job), "small edits"),
      wrote &&
        h(
          "a.button.small.primary",
          { href: datasetPage("pairs", { import_id: job.id }, job.project, job.dataset_id) },
          "See its pairs",
        ),
    ];
  }

  const card = jobCard(first, { onEnd, more: actions });
  card.append(reading);
  return h("div.stack", card, takenBack);
}

function layoutOf({ mapping, ...read }) {
  return facts([
    [
      "File",
      [read.format, read.compression, read.encoding, bytes(read.size)].filter(Boolean).join(", "),
    ],
    ["Separator", read.delimiter === "\t" ? "tab" : read.delimiter],
    ["Sheet", read.sheet],
    ["Header line", read.header_line],
    ["Anchor", mapping.anchor],
    ["Positive", mapping.positive],
    ["Negatives", mapping.negative.join(", ")],
    ["Tags column", mapping.tags_column],
    ["Label column", mapping.label],
    ["Ignored columns", read.ignored_columns.join(", ")],
    ["SHA-256", read.sha256],
  ]);
}
