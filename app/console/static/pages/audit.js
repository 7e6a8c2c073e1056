import { get, post } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { loading } from "../lib/lists.js";
import { asked, D, datasetPage, given } from "../lib/place.js";
import { button, crumbs, empty, subheading, time } from "../lib/widgets.js";
import { auditReport, openFindings, TITLES } from "../parts/audit-report.js";
import { findingReview } from "../parts/finding-review.js";
import { passingCard } from "../parts/job-card.js";

const current = h("div.stack");

const report = loading(async () => {
  const job = await latestAudit({ status: "succeeded" });
  if (!job) return none();
  const about = ["Audited ", time(job.finished_at), ". An audit only tags: it changes no text."];
  const open = await openFindings();
  const links = Object.values(open).some((page) => page.total_count) && nextSteps(job.result);
  return [
    subheading("Audit report", about, links, auditButton("Audit again")),
    auditReport(job.result, open),
  ];
});

export default async function show(root) {
  const { review, tag } = asked("review", "tag");
  if (review) {
    const findings = findingReview(tag, TITLES);
    await findings.load();
    return fill(root, crumbs("Audit report", datasetPage("audit")), findings);
  }
  const [job] = await Promise.all([latestAudit(), report.load()]);
  if (job && job.status !== "succeeded") watch(job);
  fill(root, current, report);
}

async function latestAudit(filter) {
  const query = { dataset_id: given.dataset, kind: "audit", limit: 1, ...filter };
  return (await get("/api/v1/jobs", query)).data[0];
}

function nextSteps({ tag_ids }) {
  const freeze = datasetPage("versions", { without: Object.values(tag_ids).join() });
  return [
    h("a.button", { href: datasetPage("audit", { review: 1 }) }, "Review findings"),
    h("a.button.writes", { href: freeze }, "Freeze without flagged pairs"),
  ];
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
