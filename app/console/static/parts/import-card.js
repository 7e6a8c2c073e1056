// An import's job, with what only an import has: its pairs, and taking it back.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes, count, number } from "../lib/format.js";
import { confirmDanger } from "../lib/forms.js";
import { datasetApi, datasetPage } from "../lib/place.js";
import { button, facts } from "../lib/widgets.js";
import { explained } from "./import-advice.js";
import { jobCard } from "./job-card.js";
import { finished, jobApi } from "./job-status.js";

export function importCard(first, { onEnd, more } = {}) {
  const takenBack = h("div.stack");
  const reading = h("details");

  /** A dry run first, so that the person agrees to the very numbers. */
  async function takeBack(job) {
    const send = (more) =>
      post(`${datasetApi(job.project, job.dataset_id)}/examples/bulk`, {
        action: "delete",
        filter: { import_id: job.id },
        ...more,
      });
    let warning = "";
    const rehearsal = await send({ dry_run: true }).catch((error) => {
      if (error.code !== "suppliers_unknown") throw error;
      warning = " A later import may hold some of them too: it is from before that was recorded.";
      return send({ dry_run: true, allow_removals: true });
    });
    const { matched, deleted, kept, passages_deleted } = (await finished(rehearsal)).counts;
    const ofCorpus = passages_deleted
      ? ` It deletes ${count(passages_deleted, "passage")} of the corpus.`
      : "";
    const explanation =
      `This deletes ${count(deleted, "pair")}, and keeps ${number(kept)} that another import, ` +
      `a source, a promotion or a person supplies.${warning} Tags that it gave stay.${ofCorpus}`;
    confirmDanger("Take this import back?", explanation, "Take back", async () => {
      const deletion = await send({ expected_count: matched, allow_removals: Boolean(warning) });
      fill(takenBack, jobCard(deletion, { onEnd: showTakenBack }));
    });
  }

  async function showTakenBack(deletion) {
    await Promise.all([card.watch(await get(jobApi(first))), onEnd?.(deletion)]);
  }

  function actions(job) {
    reading.hidden = !job.result?.mapping;
    if (!reading.hidden) fill(reading, h("summary", "How the file was read"), layoutOf(job.result));
    const { created, duplicates } = job.counts;
    const { dry_run, source, into } = job.result ?? {};
    const supplies = job.finished_at && created + duplicates > 0 && !dry_run && !job.taken_back_at;
    const [tab, label] = into === "corpus" ? [into, "See the corpus"] : ["pairs", "See its pairs"];
    const itsPairs = source ? { source } : created > 0 && { import_id: job.id };
    return [
      more?.(job),
      supplies && !source && button("Take back", () => takeBack(job), "small edits"),
      supplies &&
        itsPairs &&
        h(
          "a.button.small.primary",
          { href: datasetPage(tab, itsPairs, job.project, job.dataset_id) },
          label,
        ),
    ];
  }

  const card = jobCard(first, { onEnd, more: actions, explain: explained });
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
    ["Source", read.source],
    ["Sheet", read.sheet],
    ["Header line", read.header_line],
    ["Anchor", [mapping.anchor, ...(mapping.joined_to_anchor ?? [])].join(" + ")],
    [mapping.anchor ? "Positive" : "Passage", [mapping.positive, ...(mapping.more_positives ?? [])].join(", ")],
    ["Negatives", mapping.negative.join(", ")],
    ["Tags column", mapping.tags_column],
    ["Label column", mapping.label],
    ["Only rows where", mapping.where?.join(", ")],
    ["Metadata", mapping.metadata_column?.join(", ")],
    ["Ignored columns", read.ignored_columns.join(", ")],
    ["SHA-256", read.sha256],
  ]);
}
