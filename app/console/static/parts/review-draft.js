// A search's results, with the judgments and missing answers that are not yet saved.

import { h, redraw } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { dialog, field, textarea } from "../lib/forms.js";
import { mayJudge } from "../lib/place.js";
import { badge, iconButton } from "../lib/widgets.js";
import { passage, verdictButtons } from "./passages.js";

const VERDICTS = ["Relevant", "Not relevant"];
const NOTHING_FOUND = "This search found nothing. Add the answer that it missed.";

const SIGNALS = {
  click: (users) => badge(count(users, "click"), "info"),
  helpful: (users) => badge(`${number(users)} helpful`, "good"),
  not_helpful: (users) => badge(`${number(users)} not helpful`, "bad"),
};

/** The signals and the suggestion stay those of the moment that it was opened. */
export function reviewDraft({ results, review, signals, suggested_review }) {
  const suggested = new Map(suggested_review?.judgments.map((one) => [one.rank, one.relevant]));
  const judged = new Map(review?.judgments.map(({ rank, relevant }) => [rank, relevant]));
  const missing = [...(review?.missing_positives ?? [])];
  const element = h("ol.passages");
  let at = 0;

  function moveTo(place) {
    at = Math.max(0, Math.min(results.length - 1, place));
    draw();
    element.children[at]?.scrollIntoView({ block: "nearest" });
  }

  function judge(place, relevant, next = place) {
    if (!mayJudge || !results.length) return;
    if (relevant == null) judged.delete(results[place].rank);
    else judged.set(results[place].rank, relevant);
    moveTo(next);
  }

  function found({ rank, text }, place) {
    const verdict = judged.get(rank);
    const onJudge = (relevant) => judge(place, relevant);
    const buttons = verdictButtons(VERDICTS, rank, verdict, onJudge, mayJudge);
    const isCurrent = mayJudge && place === at;
    return passage(rank, text, { verdict, isCurrent, note: signalsOn(rank) }, buttons);
  }

  function signalsOn(rank) {
    const badges = signals
      .filter((one) => one.rank === rank)
      .map(({ kind, count: users }) => SIGNALS[kind](users));
    const advice = suggested.has(rank)
      ? `Suggested: ${suggested.get(rank) ? "relevant" : "not relevant"}`
      : "Users disagree";
    return badges.length > 0 && h("div.row.signals", badges, h("small", advice));
  }

  /** What the person has judged stands. */
  function takeSuggestion() {
    for (const [rank, relevant] of suggested) if (!judged.has(rank)) judged.set(rank, relevant);
    draw();
  }

  function missed(text, place) {
    function drop() {
      missing.splice(place, 1);
      draw();
    }
    const button = iconButton("close", "Remove this passage", drop, "judges");
    return passage("+", text, { verdict: true }, button);
  }

  function askForMissing() {
    const text = textarea({ required: true });
    const hint = "One that the search should have found. It becomes a positive.";
    dialog({
      title: "Add a missing answer",
      content: field("Passage", text, hint),
      action: "Add",
      look: "wide",
      submit() {
        missing.push(text.value);
        draw();
      },
    });
  }

  function draw() {
    const none = !results.length && h("li.notice", NOTHING_FOUND);
    redraw(element, none, results.map(found), missing.map(missed));
  }

  draw();
  return {
    element,
    askForMissing,
    takeSuggestion,
    read: () => ({
      judgments: [...judged].map(([rank, relevant]) => ({ rank, relevant })),
      missing_positives: missing,
    }),
    keys: {
      j: () => moveTo(at + 1),
      k: () => moveTo(at - 1),
      y: () => judge(at, true, at + 1),
      n: () => judge(at, false, at + 1),
      u: () => judge(at, null),
    },
  };
}
