// One job, live: progress, counts, rejects, and what can be done with it.

import { download, get, post } from "../lib/api.js";
import { fill, h, icon, redraw } from "../lib/dom.js";
import { count, duration, number, percent, words } from "../lib/format.js";
import { button, excerpt, figures, notice, prose, table, time } from "../lib/widgets.js";
import { follow, jobApi, jobTitle, NO_WORKER, statusBadge, took } from "./job-status.js";

const FIRST_REJECTS = 10;
const WINDOW_SECONDS = 8;
const TONES = { created: "good", rejected: "bad" };

/**
 * `onEnd` is told when the job ends while it is watched. `more(job)` gives further buttons, and
 * `explain` the words for an error or a reject.
 */
export function jobCard(first, { onEnd, more, explain = ({ message }) => message } = {}) {
  const [header, trouble, live, rejects] = [
    "header.row",
    "div.stack",
    "div.stack",
    "div.stack.tight",
  ].map((part) => h(part));
  const bar = h("progress", { "aria-label": "Progress" });
  const card = h(
    "section.card.stack",
    { "aria-label": `Job ${first.id}` },
    header,
    trouble,
    bar,
    live,
    rejects,
  );
  let drawn, readings;

  async function watch(job) {
    readings = [];
    show(job);
    if (job.finished_at) return;
    const ended = await follow(job, show);
    await onEnd?.(ended);
  }

  function show(job, outage) {
    Object.assign(bar, { value: job.progress.fraction, hidden: Boolean(job.finished_at) });
    readings = [
      ...readings.filter((old) => isComparable(old, job)),
      { ...job.progress, at: performance.now() / 1000 },
    ];
    fill(live, !job.finished_at && pace(job, readings), countsOf(job));
    const state = [job.status, job.taken_back_at, job.waiting_for, jobTitle(job), outage?.code].join();
    if (state === drawn) return;
    drawn = state;
    const when = [`Job ${job.id} · `, time(job.created_at), took(job) && ` · took ${took(job)}`];
    redraw(
      header,
      h("div.title", h("div.row", h("h2.text", jobTitle(job)), statusBadge(job)), h("small", when)),
      actions(job),
    );
    fill(trouble, troubleOf(job, outage, explain));
    fill(rejects);
    if (job.finished_at && job.counts.rejected)
      firstRejects(job, explain).then((found) => state === drawn && fill(rejects, found));
  }

  function actions(job) {
    const cancel = () => post(`${jobApi(job)}/cancel`);
    const retry = async () => void watch(await post(`${jobApi(job)}/retry`));
    return h(
      "div.row",
      !job.finished_at && button("Cancel", cancel, "small writes", { "data-key": "act" }),
      ["failed", "cancelled"].includes(job.status) &&
        !job.taken_back_at &&
        button("Retry", retry, "small writes", { "data-key": "act" }),
      more?.(job),
    );
  }

  watch(first);
  return Object.assign(card, { watch });
}

/** A card that gives way to what `showResult` shows, once its job has succeeded. */
export function passingCard(job, showResult) {
  async function onEnd({ status }) {
    if (status !== "succeeded") return;
    await showResult();
    card.remove();
  }
  const card = jobCard(job, { onEnd });
  return card;
}

function isComparable(reading, job) {
  const isRecent = performance.now() / 1000 - reading.at < WINDOW_SECONDS;
  return (
    isRecent &&
    reading.phase === job.progress.phase &&
    reading.done <= job.progress.done &&
    job.status === "running"
  );
}

function pace({ status, progress, waiting_for }, readings) {
  if (status === "queued")
    return h("p.muted", waiting_for === "turn" ? "Waiting for its turn." : "Waiting.");
  const [oldest, newest] = [readings[0], readings.at(-1)];
  const perSecond = (name) => (newest[name] - oldest[name]) / (newest.at - oldest.at);
  const amount = progress.total
    ? `${number(progress.done)} of ${count(progress.total, "row")}`
    : count(progress.done, "row");
  const notes = [
    amount,
    perSecond("done") > 0 && `${number(Math.round(perSecond("done")))} rows/s`,
    perSecond("fraction") > 0 &&
      `about ${duration(Math.max(1, (1 - progress.fraction) / perSecond("fraction")))} left`,
  ];
  return h(
    "p.row",
    h("strong", words(progress.phase ?? "starting")),
    h("span.muted.grow", notes.filter(Boolean).join(" · ")),
    h("strong", percent(progress.fraction)),
  );
}

function countsOf({ kind, counts, error }) {
  const entries = Object.entries(counts).map(([name, amount]) => [
    kind === "import" && name === "tagged" ? "Earlier pairs tagged" : words(name),
    amount,
    amount ? TONES[name] : null,
  ]);
  return (
    entries.length > 0 && !(error && entries.every(([, amount]) => !amount)) && figures(entries)
  );
}

function troubleOf(job, outage, explain) {
  if (outage)
    return notice(
      "warn",
      "Feedline cannot be reached. The job is stored, and this page keeps trying.",
    );
  if (job.waiting_for === "worker") return notice("warn", prose(NO_WORKER));
  if (job.taken_back_at) return notice(null, "It was taken back ", time(job.taken_back_at), ".");
  if (job.error) return notice("bad", prose(explain(job.error)));
  if (job.status === "cancelled")
    return notice(null, "What was written before the cancel stays. A retry goes on from there.");
  return (
    job.result?.dry_run &&
    notice("info", "This is a dry run: the counts are exact, and nothing is written.")
  );
}

async function firstRejects(job, explain) {
  const { data, next_cursor } = await get(`${jobApi(job)}/rejects`, { limit: FIRST_REJECTS });
  const columns = [
    ["Line", (reject) => number(reject.line), "slim"],
    ["Why", (reject) => h("div.text", explain(reject)), "whole"],
    ["Row", (reject) => excerpt(reject.excerpt), "whole muted"],
  ];
  const all = button(
    [icon("download"), "Download rejects"],
    () => download(`${jobApi(job)}/rejects?format=csv`),
    "small",
  );
  const toMend = button(
    [icon("download"), "Records to mend"],
    () => download(`${jobApi(job)}/rejects?format=jsonl`),
    "small",
    { title: "The rejected records, whole, as JSON Lines that can be sent again" },
  );
  const heading = (title) => h("div.row", h("h3.grow", title), all, job.kind === "import" && toMend);
  const title = next_cursor
    ? `The first ${data.length} of ${count(job.counts.rejected, "reject")}`
    : "Rejects";
  return data.length > 0 && [heading(title), table(columns, data, "fixed")];
}
