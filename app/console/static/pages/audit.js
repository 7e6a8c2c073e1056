import { get, post } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { loading } from "../lib/lists.js";
import { D, given } from "../lib/place.js";
import { button, empty, subheading, time } from "../lib/widgets.js";
import { auditReport, freezeLink } from "../parts/audit-report.js";
import { passingCard } from "../parts/job-card.js";

const current = h("div.stack");

const report = loading(async () => {
  const job = await latestAudit({ status: "succeeded" });
  if (!job) return none();
  const about = ["Audited ", time(job.finished_at), ". An audit only tags: it changes no text."];
  return [
    subheading("Audit report", about, freezeLink(job.result), auditButton("Audit again")),
    auditReport(job.result),
  ];
});

export default async function show(root) {
  const [job] = await Promise.all([latestAudit(), report.load()]);
  if (job && job.status !== "succeeded") watch(job);
  fill(root, current, report);
}

async function latestAudit(filter) {
  const query = { dataset_id: given.dataset, kind: "audit", limit: 1, ...filter };
  return (await get("/api/v1/jobs", query)).data[0];
}

function auditButton(label) {
  const start = async () => watch(await post(`${D}/audits`, {}));
  return button([icon("audit"), label], start, "primary edits");
}

function watch(job) {
  fill(current, passingCard(job, report.load));
}

function none() {
  return empty(
    "audit",
    "Find bad pairs before you train on them",
    "An audit tags near duplicates, false negatives and anchors that equal their positive. " +
      "It never edits or deletes a text.",
    auditButton("Run an audit"),
  );
}
