// One search under review: saving its review, and promoting it.

import { get, post, put, remove } from "../lib/api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { clip, count, words } from "../lib/format.js";
import { confirmDanger } from "../lib/forms.js";
import { D, datasetPage, mayEdit, mayJudge, spanPage } from "../lib/place.js";
import { badge, button, iconButton, notice, time, toast } from "../lib/widgets.js";
import { finished } from "./job-status.js";
import { recount } from "./pair-table.js";
import { LONGEST_SHOWN } from "./passages.js";
import { reviewDraft } from "./review-draft.js";

const TONES = { reviewed: "warn", promoted: "good" };

export const eventApi = (id) => `${D}/retrieval-events/${encodeURIComponent(id)}`;
export const stateBadge = ({ state }) => badge(words(state), TONES[state]);

/** It updates `event` in place. `keys` maps a key to what it does here. */
export function reviewForm(event, { onDone, onDeleted }) {
  const path = eventApi(event.event_id);
  const draft = reviewDraft(event);
  const header = h("header.heading");
  const conflict = h("div.stack");

  function update(newer) {
    Object.assign(event, newer);
    redraw(header, title(event), iconButton("trash", "Delete this search", askToDelete, "edits"));
  }

  async function store() {
    const review = { ...draft.read(), expected_revision: event.review_revision };
    fill(conflict);
    try {
      update(await put(`${path}/review`, review));
    } catch (error) {
      if (error.status === 409) update(await get(path));
      if (event.review_revision === review.expected_revision) throw error;
      fill(conflict, otherReview(event.review)).scrollIntoView({ block: "nearest" });
      return false;
    }
    return true;
  }

  async function saveReview() {
    if (!(await store())) return;
    toast("The review is saved.");
    await onDone(event);
  }

  function acceptSuggestion() {
    draft.takeSuggestion();
    return saveReview();
  }

  async function promoteReview() {
    if (!(await store())) return;
    const job = await post(`${path}/promote`, null, { headers: { Prefer: "respond-async" } });
    toast(outcome((await finished(job)).result));
    update(await get(path));
    await Promise.all([recount(), onDone(event)]);
  }

  function askToDelete() {
    const explanation = "Its review goes with it. Pairs that were promoted from it stay.";
    const submit = () => remove(path).then(onDeleted);
    confirmDanger("Delete this search?", explanation, "Delete search", submit);
  }

  const save = keyed("Save review", "S", saveReview);
  const accept = event.suggested_review && keyed("Accept suggestion", "A", acceptSuggestion);
  const promote = keyed("Promote", "P", promoteReview, "primary edits");
  const add = button("Add a missing answer", draft.askForMissing);
  const footer = h("footer.row.judges", add, h("div.row.push", accept, save, promote));
  const element = h(
    "section.stack",
    { "aria-label": "Review" },
    header,
    conflict,
    draft.element,
    footer,
  );
  element.keys = {
    ...draft.keys,
    a: () => mayJudge && accept?.click(),
    s: () => mayJudge && save.click(),
    p: () => mayEdit && promote.click(),
  };
  update(event);
  return element;
}

function keyed(label, key, action, look) {
  return button([label, h("kbd", { "aria-hidden": true }, key)], action, look);
}

function title(event) {
  const { event_id, model, state, trace_id, span_id } = event;
  const about = [
    stateBadge(event),
    h("span.text", model ? `${event_id} · ${model}` : event_id),
    time(event.created_at),
    state === "promoted" && h("a", { href: datasetPage("pairs", { event_id }) }, "Its pairs"),
    trace_id && span_id && h("a", { href: spanPage(event) }, "Its span"),
  ];
  const query = h("h2.query.text", clip(event.query, LONGEST_SHOWN));
  return h("div.stack.tight", query, h("div.row.muted", about));
}

function outcome({ replayed, example_ids, retracted_ids }) {
  if (replayed) return "This review was promoted before, so nothing changed.";
  const retracted = retracted_ids.length ? `, ${retracted_ids.length} retracted` : "";
  return `Promoted: ${count(example_ids.length, "pair")}${retracted}.`;
}

function otherReview({ judgments, missing_positives }) {
  function ranks(relevant) {
    const alike = judgments.filter((one) => one.relevant === relevant);
    return alike.map(({ rank }) => rank).join(", ") || "none";
  }
  return notice(
    "bad",
    "Someone else has reviewed this search meanwhile. ",
    `Relevant: ${ranks(true)}. Not relevant: ${ranks(false)}. `,
    `Missing answers: ${missing_positives.length}. `,
    "Save or promote again to replace that with yours.",
  );
}
