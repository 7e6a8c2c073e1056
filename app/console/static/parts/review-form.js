// One search under review: its results to judge, by key or by pointer.

import { get, post, put, remove } from "../lib/api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { clip, count, words } from "../lib/format.js";
import { confirmDanger, dialog, field, textarea } from "../lib/forms.js";
import { D, datasetPage, mayEdit, spanPage } from "../lib/place.js";
import { badge, button, iconButton, notice, time, toast } from "../lib/widgets.js";
import { finished } from "./job-status.js";
import { recount } from "./pair-table.js";

const LONGEST_SHOWN = 5000;
const TONES = { reviewed: "warn", promoted: "good" };

export const eventApi = (id) => `${D}/retrieval-events/${encodeURIComponent(id)}`;
export const stateBadge = ({ state }) => badge(words(state), TONES[state]);

/** It updates `event` in place. `keys` maps a key to what it does here. */
export function reviewForm(event, { onDone, onDeleted }) {
  const path = eventApi(event.event_id);
  const judged = new Map(event.review?.judgments.map(({ rank, relevant }) => [rank, relevant]));
  const missing = [...(event.review?.missing_positives ?? [])];
  const [header, results, conflict] = [h("header.heading"), h("ol.passages"), h("div.stack")];
  let at = 0;

  function move(step) {
    at = Math.max(0, Math.min(event.results.length - 1, at + step));
    draw();
    results.children[at]?.scrollIntoView({ block: "nearest" });
  }

  function judge(relevant, step) {
    if (!mayEdit || !event.results.length) return;
    const { rank } = event.results[at];
    relevant == null ? judged.delete(rank) : judged.set(rank, relevant);
    move(step);
  }

  function result({ rank, text }, place) {
    const verdict = judged.get(rank);
    const press = (relevant) => ((at = place), judge(verdict === relevant ? null : relevant, 0));
    const choice = (label, relevant, tone) =>
      button(label, () => press(relevant), `small ${verdict === relevant ? tone : ""}`, {
        "aria-pressed": verdict === relevant,
        disabled: !mayEdit,
        "data-key": `${rank}/${label}`,
      });
    return h(
      "li.passage",
      { class: { true: "good", false: "bad" }[verdict], "aria-current": mayEdit && place === at },
      h("span.rank", rank),
      h("p.text", clip(text, LONGEST_SHOWN)),
      h("div.row", choice("Relevant", true, "good"), choice("Not relevant", false, "bad")),
    );
  }

  function missed(text, place) {
    const drop = () => (missing.splice(place, 1), draw());
    return h(
      "li.passage.good",
      h("span.rank", "+"),
      h("p.text", clip(text, LONGEST_SHOWN)),
      iconButton("close", "Remove this passage", drop, "edits"),
    );
  }

  function addMissing() {
    const text = textarea({ required: true });
    const content = field(
      "Passage",
      text,
      "One that the search should have found. It becomes a positive.",
    );
    dialog({
      title: "Add a missing answer",
      content,
      action: "Add",
      look: "wide",
      submit: () => (missing.push(text.value), draw()),
    });
  }

  async function store() {
    const judgments = [...judged].map(([rank, relevant]) => ({ rank, relevant }));
    fill(conflict);
    try {
      Object.assign(
        event,
        await put(`${path}/review`, {
          judgments,
          missing_positives: missing,
          expected_revision: event.review_revision,
        }),
      );
    } catch (error) {
      const newer = error.status === 409 && (await get(path));
      if (newer && newer.review_revision !== event.review_revision)
        fill(conflict, otherReview(Object.assign(event, newer)));
      throw error;
    } finally {
      draw();
    }
  }

  async function promoteNow() {
    await store();
    const { result } = await finished(
      await post(`${path}/promote`, null, { headers: { Prefer: "respond-async" } }),
    );
    const retracted = result.retracted_ids.length
      ? `, ${result.retracted_ids.length} retracted`
      : "";
    toast(
      result.replayed
        ? "This review was promoted before, so nothing changed."
        : `Promoted: ${count(result.example_ids.length, "pair")}${retracted}.`,
    );
    Object.assign(event, await get(path));
    draw();
    await Promise.all([recount(), onDone(event)]);
  }

  function draw() {
    const links = [
      event.state === "promoted" &&
        h("a", { href: datasetPage("pairs", { event_id: event.event_id }) }, "Its pairs"),
      event.trace_id && event.span_id && h("a", { href: spanPage(event) }, "Its span"),
    ];
    const about = h(
      "div.row.muted",
      stateBadge(event),
      h("span.text", [event.event_id, event.model].filter(Boolean).join(" · ")),
      time(event.created_at),
      links,
    );
    redraw(
      header,
      h("div.stack.tight", h("h2.query.text", clip(event.query, LONGEST_SHOWN)), about),
      iconButton("trash", "Delete this search", askToDelete, "edits"),
    );
    redraw(
      results,
      event.results.map(result),
      missing.map(missed),
      !event.results.length &&
        h("li.notice", "This search found nothing. Add the answer that it missed."),
    );
  }

  function askToDelete() {
    confirmDanger(
      "Delete this search?",
      "Its review goes with it. Pairs that were promoted from it stay.",
      "Delete search",
      () => remove(path).then(() => onDeleted(event)),
    );
  }

  const keyed = (label, key, action, look) =>
    button([label, h("kbd", { "aria-hidden": true }, key)], action, look);
  const save = keyed("Save review", "S", () =>
    store().then(() => (toast("The review is saved."), onDone(event))),
  );
  const promote = keyed("Promote", "P", promoteNow, "primary");
  const element = h(
    "section.stack",
    { "aria-label": "Review" },
    header,
    conflict,
    results,
    h(
      "footer.row.edits",
      button("Add a missing answer", addMissing),
      h("span.grow"),
      save,
      promote,
    ),
  );
  element.keys = {
    j: () => move(1),
    k: () => move(-1),
    y: () => judge(true, 1),
    n: () => judge(false, 1),
    u: () => judge(null, 0),
    s: () => mayEdit && save.click(),
    p: () => mayEdit && promote.click(),
  };
  draw();
  return element;
}

function otherReview({ review }) {
  const ranks = (relevant) =>
    review.judgments
      .filter((one) => one.relevant === relevant)
      .map(({ rank }) => rank)
      .join(", ") || "none";
  const theirs = `Relevant: ${ranks(true)}. Not relevant: ${ranks(false)}. Missing answers: ${review.missing_positives.length}.`;
  return notice(
    "warn",
    `Someone else has reviewed this search meanwhile. ${theirs} Save or promote again to replace that with yours.`,
  );
}
