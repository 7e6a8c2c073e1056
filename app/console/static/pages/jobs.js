import { fill, h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { keepFresh, pagedList } from "../lib/lists.js";
import { datasetPage } from "../lib/place.js";
import { empty, heading, notice, prose, table, time } from "../lib/widgets.js";
import { jobOutcome, jobTitle, NO_WORKER, statusBadge, took } from "../parts/job-status.js";

const KINDS = [
  "import",
  "bulk_change",
  "retrieval_events",
  "signals",
  "promotion",
  "promotion_batch",
  "freeze",
  "audit",
  "annotation",
  "annotation_batch",
];
const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];

const COLUMNS = [
  [
    "Job",
    (job) => [
      h("a.name.text", { href: `/jobs/${job.id}`, "data-key": job.id }, jobTitle(job)),
      h("div", h("small", about(job))),
    ],
    "whole lead",
  ],
  ["Status", statusBadge],
  ["Outcome", jobOutcome],
  ["Took", took, "number muted"],
  ["When", (job) => time(job.created_at)],
];

export default async function show(root) {
  const list = pagedList({ path: "/api/v1/jobs", filters: ["kind", "status"], draw, none });
  const choices = (names) => names.map((name) => [name, words(name)]);
  await list.load();
  fill(
    root,
    heading(
      "Jobs",
      "All the work that Feedline has accepted, newest first and live.",
      list.chooser("kind", "Kind", choices(KINDS)),
      list.chooser("status", "Status", choices(STATUSES)),
    ),
    list,
  );
  keepFresh(list, () => (list.page?.data.some((job) => !job.finished_at) ? 700 : 2000));
}

function about(job) {
  const place =
    job.dataset_id &&
    h(
      "a",
      { href: datasetPage("pairs", {}, job.project, job.dataset_id), "data-key": `in-${job.id}` },
      job.project,
    );
  return [`Job ${job.id}`, place && [" in ", place]];
}

function draw(jobs) {
  return [
    jobs.some((job) => job.waiting_for === "worker") && notice("warn", prose(NO_WORKER)),
    table(COLUMNS, jobs),
  ];
}

function none(isFiltered) {
  if (isFiltered) return empty("search", "No jobs match", "Choose another kind or status.");
  const start = h("a.button.primary", { href: "/" }, "Go to your datasets");
  return empty(
    "jobs",
    "No jobs yet",
    "Imports, promotions, audits and annotations all run as jobs. Import a file to see one.",
    start,
  );
}
