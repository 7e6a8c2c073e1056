// Where a job stands, and following it to its end.

import { ApiError, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, duration, secondsBetween, words } from "../lib/format.js";
import { pause } from "../lib/lists.js";
import { badge, toast } from "../lib/widgets.js";

export const NO_WORKER =
  "No worker is alive, so jobs wait. Nothing is lost: start one with `feedline worker`.";

const TONES = { running: "info", succeeded: "good", failed: "bad" };
const WAITING = { worker: "No worker", turn: "Queued", retry: "Will try again" };

export const jobApi = (job) => `/api/v1/jobs/${job.id}`;
export const jobTitle = (job) => job.result?.filename ?? words(job.kind);
export const took = (job) =>
  job.finished_at && job.started_at && duration(secondsBetween(job.started_at, job.finished_at));

/** From an entry of `counts`, whose name is a plural, a participle or both. */
export function countText([name, amount]) {
  const spaced = name.replaceAll("_", " ");
  return count(amount, spaced.replace(/s\b/, ""), spaced);
}

export function statusBadge(job) {
  if (job.taken_back_at) return badge("Taken back");
  return badge(
    WAITING[job.waiting_for] ?? words(job.status),
    job.waiting_for === "worker" ? "warn" : TONES[job.status],
  );
}

export function jobOutcome(job) {
  if (job.status === "running")
    return h("progress", { value: job.progress.fraction, "aria-label": "Progress" });
  if (job.error) return h("span.muted.text.clamp", job.error.message);
  const counts = Object.entries(job.counts).filter(([, amount]) => amount);
  return counts.length > 0 && h("span.muted", counts.map(countText).join(" · "));
}

/** The job once it has ended. `onNews` gets each reading, and any outage of the server. */
export async function follow(job, onNews) {
  const start = performance.now();
  while (!job.finished_at) {
    await pause(Math.min(30 + (performance.now() - start) / 5, 500));
    let outage;
    try {
      job = await get(jobApi(job));
    } catch (error) {
      if (!(error instanceof ApiError) || (error.status >= 400 && error.status < 500)) throw error;
      outage = error;
    }
    onNews(job, outage);
  }
  return job;
}

/** For a job with no card of its own: the job once it has succeeded. Its failure is thrown. */
export async function finished(queued) {
  let warned = false;
  const job = await follow(queued, ({ waiting_for }) => {
    if (waiting_for !== "worker" || warned) return;
    warned = true;
    toast(NO_WORKER, "warn");
  });
  if (job.status === "succeeded") return job;
  throw new ApiError(
    409,
    job.error ?? { error: "job_cancelled", message: `Job ${job.id} was cancelled.` },
  );
}
