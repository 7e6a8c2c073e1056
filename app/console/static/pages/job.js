import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { datasetPage, given } from "../lib/place.js";
import { crumbs, facts } from "../lib/widgets.js";
import { importCard } from "../parts/import-card.js";
import { jobCard } from "../parts/job-card.js";

export default async function show(root) {
  const job = await get(`/api/v1/jobs/${given.job}`);
  const record = h("section.card.stack");
  const onEnd = (latest) => fill(record, recordOf(latest));
  onEnd(job);
  const card = (job.kind === "import" ? importCard : jobCard)(job, { onEnd });
  fill(root, h("header", crumbs("Jobs", "/jobs"), h("h1", `Job ${job.id}`)), card, record);
}

function recordOf(job) {
  const local = (instant) => instant && new Date(instant).toLocaleString();
  const dataset =
    job.dataset_id &&
    h(
      "a",
      { href: datasetPage("pairs", {}, job.project, job.dataset_id) },
      `${job.project}, dataset ${job.dataset_id}`,
    );
  return [
    facts([
      ["Kind", words(job.kind)],
      ["Dataset", dataset],
      ["Accepted", local(job.created_at)],
      ["Started", local(job.started_at)],
      ["Ended", local(job.finished_at)],
      ["Attempts", job.attempts],
    ]),
    job.result &&
      h(
        "details",
        h("summary", "Result as JSON"),
        h("pre.payload", JSON.stringify(job.result, null, 2)),
      ),
  ];
}
