// A stored upload: its sample, the options, and the button that imports it.

import { ApiError, post, remove } from "../lib/api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { bytes, clip, number } from "../lib/format.js";
import { field, input } from "../lib/forms.js";
import { loading } from "../lib/lists.js";
import { D, datasetPage, leaveFor, P } from "../lib/place.js";
import { badge, button, excerpt, subheading, table } from "../lib/widgets.js";
import { advice, explained } from "./import-advice.js";
import { importCard } from "./import-card.js";
import { columnOptions, fileOptions, intoField, NO_COLUMNS, whereField } from "./import-options.js";
import { follow } from "./job-status.js";
import { textColumns } from "./pair-table.js";
import { confirmSync, sourceField } from "./sources.js";
import { listTags, tagChip, tagPicker } from "./tags.js";

const RAW_COLUMNS = 8;

/** The sample starts at `line`, so that a failure far into the file can be looked at. */
export async function importSetup(upload, line, into) {
  const path = `${P}/uploads/${upload.id}`;
  const { tag: remembered = [], ...options } = upload.options;
  options.into ??= into;
  const isCorpus = () => options.into === "corpus";
  const tags = await listTags();
  const picker = tagPicker(
    tags,
    tags.filter((tag) => remembered.includes(tag.name)).map((tag) => tag.id),
  );
  picker.querySelector("input:not([type])").value = remembered
    .filter((name) => !tags.some((tag) => tag.name === name))
    .join(", ");
  const query = (more) => ({ query: { ...options, tag: isCorpus() ? [] : picker.names(), ...more } });

  const [filters, advanced] = [h("details"), h("details")];
  const where = whereField(options, change);
  const fromLine = input({ type: "number", min: 1, value: line ?? 1, onchange: () => controls.load() });
  const tagging = h("section.card.stack", h("h3", "Tag every row"), picker);
  let columns = [];
  const [rehearsal, sample] = [h("div.stack"), h("div.stack")];
  const dryRun = button("Dry run", rehearse, "edits");
  const confirm = button("Import", start, "primary edits");

  const controls = loading(async (signal) => {
    const asked = { ...query({ from_line: fromLine.value }), signal };
    const preview = await post(`${path}/preview`, null, asked).catch((error) =>
      asPreview(error, columns),
    );
    ({ columns } = preview);
    const { usual, rare } = columnOptions(preview, options, change);
    dryRun.disabled = confirm.disabled = Boolean(preview.error);
    advanced.open ||= Boolean(preview.error) && columns.length < 2;
    filters.open ||=
      [options.where, options.ignore].some((given) => given?.length) ||
      Boolean(preview.error?.fixes?.some((fix) => fix.options.where));
    fill(sample, preview.rows.length ? pairRows(preview.rows) : rawRows(preview));
    redraw(filters, h("summary", "Filter rows, and other columns"), h("div.stack", where, rare));
    redraw(
      advanced,
      h("summary", "Encoding, separator and more"),
      fileOptions(preview, options, change),
    );
    tagging.hidden = isCorpus();
    const problem = preview.error && advice(preview.error, change);
    return [intoField(options, change), problem, columns.length > 0 && usual];
  });

  function change(changes) {
    Object.assign(options, "header" in changes || "into" in changes ? NO_COLUMNS : {}, changes);
    if (["where", "header", "into"].some((name) => name in changes)) where.show();
    fill(rehearsal);
    return controls.load();
  }

  const send = (asked, more) =>
    post(`${D}/imports`, null, { query: { ...asked.query, upload_id: upload.id, ...more } });

  async function rehearse(asked = query()) {
    const job = await send(asked, { dry_run: true });
    fill(rehearsal, importCard(job));
    return job;
  }

  /** A sync is rehearsed first, and then sent with the very options that were rehearsed. */
  async function start() {
    const asked = query();
    async function run(more) {
      const job = await send(asked, more);
      await leaveFor(datasetPage("imports", { job: job.id, upload: upload.id }));
    }
    if (!options.source) return run({});
    await confirmSync(await follow(await rehearse(asked), () => {}), run);
  }

  async function discard() {
    await remove(path);
    await leaveFor(datasetPage("imports"));
  }

  const source = await sourceField(options.source, (name) => change({ source: name }));
  picker.onchange = controls.load;
  await controls.load();
  return [
    subheading(
      upload.filename ?? "Upload",
      `${bytes(upload.size)} · Check the sample. Nothing is written until you import.`,
      button("Discard", discard, "quiet writes"),
      dryRun,
      confirm,
    ),
    rehearsal,
    h(
      "div.split",
      h("section.card.stack", h("h3", "How to read it"), controls, filters, advanced),
      h(
        "div.stack",
        tagging,
        h("section.card.stack", h("h3", "Keep in step with a source"), source),
      ),
    ),
    h("div.row", h("h3.grow", "Sample"), field("From line", fromLine)),
    sample,
  ];
}

/** A file that cannot be read at all is mended with the same controls. */
function asPreview(error, earlier) {
  if (!(error instanceof ApiError) || error.status !== 400) throw error;
  const columns = error.details[0]?.columns ?? (error.code === "invalid_request" ? earlier : []);
  return { error, columns, rows: [], raw_rows: [] };
}

function pairRows(rows) {
  const [anchor, positive, negative] = textColumns();
  const or = ([title, draw, classes], rejected) => [
    title,
    (row) => (row.error ? rejected(row) : draw(row)),
    classes,
  ];
  const columns = [
    ["Line", (row) => number(row.line), "tiny muted"],
    or(anchor, (row) => excerpt(row.excerpt, "muted")),
    or(positive, (row) => [badge("Rejected", "bad"), " ", explained(row)]),
    negative,
    ["Tags", (row) => row.tags.length > 0 && h("div.chips", row.tags.map(tagChip)), "medium"],
  ];
  const entries = (row) => Object.entries(row.metadata).map((entry) => entry.join(": "));
  if (rows.some((row) => entries(row).length))
    columns.push(["Metadata", (row) => excerpt(entries(row).join("\n"), "muted"), "medium"]);
  return [h("p.muted", "The rows as they would be stored"), table(columns, rows, "fixed")];
}

function rawRows({ columns, raw_rows }) {
  const shown = columns
    .slice(0, RAW_COLUMNS)
    .map((name, at) => [clip(name, 20), (row) => excerpt(row.cells[at]), "whole"]);
  const about = h("p.muted", "The rows as they are in the file");
  return raw_rows.length > 0 && [about, table(shown, raw_rows, "fixed")];
}
