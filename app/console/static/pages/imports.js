import { get, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes, clip } from "../lib/format.js";
import { keepFresh, loading, pagedList } from "../lib/lists.js";
import { asked, D, datasetPage, keep, mayEdit, P } from "../lib/place.js";
import { badge, button, empty, table, time } from "../lib/widgets.js";
import { dropZone } from "../parts/drop-zone.js";
import { importCard } from "../parts/import-card.js";
import { importSetup } from "../parts/import-setup.js";
import { jobOutcome, jobTitle, statusBadge } from "../parts/job-status.js";
import { recount } from "../parts/pair-table.js";

const { job: jobId, upload: uploadId, line, into } = asked("job", "upload", "line", "into");
const setupPage = (upload, line) => datasetPage("imports", { upload: upload.id, line, into });

const cards = h("div.stack");
const watched = new Set();
const imports = pagedList({ path: `${D}/imports`, draw: drawImports, none });
const uploads = loading(drawUploads);
let stored = [];

export default async function show(root) {
  if (uploadId && !jobId)
    return fill(root, await importSetup(await get(`${P}/uploads/${Number(uploadId)}`), line, into));
  const [job] = await Promise.all([jobId && get(`/api/v1/jobs/${Number(jobId)}`), uploads.load()]);
  if (job) watch(job);
  // The job may have ended since the heading was drawn.
  await Promise.all([imports.load(), job && recount()]);
  fill(
    root,
    cards,
    mayEdit && dropZone((upload) => location.assign(setupPage(upload))),
    uploads,
    imports,
  );
  if (job) await dropSpentUpload(job);
  keepFresh(imports, () => 3000);
}

function watch(job) {
  if (watched.has(job.id)) return;
  watched.add(job.id);
  const onEnd = (ended) => Promise.all([recount(), imports.load(), dropSpentUpload(ended)]);
  cards.append(importCard(job, { onEnd, more: mendLink }));
}

/** The upload outlives the confirmation, so that a failed import can be set up again. */
async function dropSpentUpload(job) {
  const isSpent = job.id === Number(jobId) && job.status === "succeeded";
  if (!isSpent || !mayEdit || !stored.some((upload) => upload.id === Number(uploadId))) return;
  keep({ upload: null });
  await remove(`${P}/uploads/${Number(uploadId)}`);
  await uploads.load();
}

function mendLink(job) {
  const upload =
    job.status === "failed" && stored.find(({ sha256 }) => sha256 === job.result?.sha256);
  if (!upload) return null;
  const href = setupPage(upload, job.error.details[0]?.line);
  return h("a.button.small.primary.edits", { href }, "Change how it is read");
}

function drawImports(jobs) {
  jobs
    .filter((job) => !job.finished_at)
    .slice(-3)
    .forEach(watch);
  const link = (job) =>
    h(
      "a.name.text",
      { href: datasetPage("imports", { job: job.id }), "data-key": job.id },
      job.result?.filename ?? `${jobTitle(job)} ${job.id}`,
    );
  const columns = [
    ["File", (job) => [link(job), " ", kindOf(job.result ?? {})], "whole lead"],
    ["Status", statusBadge],
    ["Outcome", jobOutcome],
    ["When", (job) => time(job.created_at)],
  ];
  return [h("h2", "Imports"), table(columns, jobs)];
}

const kindOf = ({ dry_run, source }) =>
  dry_run ? badge("Dry run") : source && badge(`Source ${clip(source, 30)}`);

function none() {
  return (
    !mayEdit &&
    empty("upload", "No imports", "Files that are imported into this dataset are listed here.")
  );
}

async function drawUploads() {
  stored = mayEdit ? (await get(`${P}/uploads`)).data : [];
  const others = stored.filter((upload) => upload.id !== Number(uploadId));
  const actions = (upload) =>
    h(
      "div.row",
      h("a.button.small", { href: setupPage(upload) }, "Continue"),
      button(
        "Discard",
        () => remove(`${P}/uploads/${upload.id}`).then(uploads.load),
        "quiet small",
      ),
    );
  const columns = [
    ["File", (upload) => h("span.text", upload.filename ?? `Upload ${upload.id}`), "whole lead"],
    ["Size", (upload) => bytes(upload.size), "number"],
    ["When", (upload) => time(upload.created_at)],
    ["Actions", actions, "actions"],
  ];
  return others.length > 0 && [h("h2", "Uploaded files"), table(columns, others)];
}
