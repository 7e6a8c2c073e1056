// A span's annotations and evaluators. The reviewer's own values can be set, changed and removed.

import { everything, post } from "../../lib/api.js";
import { h, redraw } from "../../lib/dom.js";
import { clip, count, valueText } from "../../lib/format.js";
import { confirmDanger } from "../../lib/forms.js";
import { mayReview, mayWrite } from "../../lib/place.js";
import { badge, iconButton } from "../../lib/widgets.js";
import { finished } from "../job-status.js";
import { evaluatorBlock } from "./evaluator.js";
import { question } from "./question.js";
import { reviewer, reviewerLabel } from "./reviewer.js";

export const allDefinitions = () => everything("/api/v1/annotation-definitions");
export const spanPath = ({ trace_id, span_id }) =>
  `/traces/${encodeURIComponent(trace_id)}/spans/${encodeURIComponent(span_id)}`;

const isMine = ({ identity_id, source }) => identity_id === reviewer && source !== "app";

let shown; // the panel on the page
addEventListener("beforeunload", (event) => shown?.hasUnsaved() && event.preventDefault());

/**
 * With `inQueue`, other reviewers' values are left out, so that each judges alone. The element has
 * `questions`, and `save()`, which settles once all that was typed or pressed is stored.
 */
export function annotationPanel(span, definitions, reload, { inQueue = false } = {}) {
  const ids = { trace_id: span.trace_id, span_id: span.span_id };
  const evaluators = h("div.stack.divided");
  const more = h("div.stack");
  const blocks = definitions.map(block);
  let lastSent = Promise.resolve();
  const unfinished = new Set();

  /** Sent in the order given, which is the order in which they count. */
  function write(send, onStored) {
    const sent = lastSent.then(send);
    lastSent = sent.catch(() => {});
    const done = sent.then(finished).then(onStored).finally(async () => {
      unfinished.delete(done);
      if (unfinished.size) return;
      const newer = await reload();
      if (!unfinished.size) draw(newer);
    });
    unfinished.add(done);
    return done;
  }

  function setValue(entry, onStored) {
    const [path, metadata] = [`/v2${spanPath(ids)}/annotation`, { identity_id: reviewer }];
    return write(() => post(path, { annotations: [entry], metadata }), onStored);
  }

  /** As a batch, which can also name the anonymous reviewer. */
  function removeValue(subject, identity_id, onStored) {
    const item = { ...ids, ...subject, identity_id, source: "reviewer", remove: true };
    return write(() => post("/api/v1/annotation-batches", { items: [item] }), onStored);
  }

  function removeButton(subject, opinion, what) {
    const who = opinion.identity_id ?? "anonymous";
    const drop = () => removeValue(subject, opinion.identity_id);
    const said = `${clip(who, 60)} gave “${clip(valueText(opinion.value), 200)}”.`;
    const ask = () =>
      confirmDanger("Remove someone else's value?", `${said} It cannot be restored.`, "Remove", drop);
    const isOwn = isMine(opinion);
    return (
      (isOwn ? mayReview : mayWrite) &&
      iconButton("close", `Remove ${what} by ${who}`, isOwn ? drop : ask)
    );
  }

  function block(definition) {
    const { key, title } = definition;
    const store = (value, onStored) =>
      value === null ? removeValue({ key }, reviewer, onStored) : setValue({ key, value }, onStored);
    const control =
      mayReview && question(definition, store, { output: span.output_text, showsDigits: inQueue });
    const opinions = h("ul.opinions");
    const opinion = (one) =>
      h(
        "li.opinion",
        h("span.muted.text", clip(one.identity_id ?? "anonymous", 60)),
        h("span.text.grow", valueText(one.value), one.explanation && h("small", one.explanation)),
        one.source === "app" && badge("App"),
        removeButton({ key }, one, title),
      );
    const element = h(
      "div.question.stack.tight",
      { role: "group", "aria-label": title },
      h("h3.text", title),
      control,
      opinions,
    );
    element.control = control;
    element.show = (annotations) => {
      const stored = annotations.filter((one) => one.key === key);
      if (control) control.show(stored.find(isMine)?.value);
      redraw(opinions, stored.length ? stored.map(opinion) : !control && h("li.muted", "No value"));
      opinions.hidden = !opinions.firstChild;
    };
    return element;
  }

  function draw({ annotations, annotation_count, evaluations }) {
    const isShown = (one) => !inQueue || isMine(one) || one.source === "app";
    blocks.forEach((one) => one.show(annotations.filter(isShown)));
    const href = `/annotations?${new URLSearchParams(ids)}`;
    const isCut = annotation_count > annotations.length && !inQueue;
    redraw(more, isCut && h("a", { href }, `See all ${count(annotation_count, "annotation")}`));
    const evaluator = (evaluation) =>
      evaluatorBlock(evaluation, {
        corrections: evaluation.corrections.filter(isShown),
        mine: evaluation.corrections.find(isMine),
        correct: setValue,
        removeButton: (one) =>
          removeButton({ parent_annotation_id: evaluation.id }, one, "the correction"),
      });
    redraw(evaluators, evaluations.map(evaluator));
  }

  const undefinedYet = h(
    "p.muted",
    "Nothing can be annotated until it is defined. ",
    h("a", { href: "/definitions" }, "Add a definition"),
    ".",
  );
  const element = h(
    "aside.stack",
    h(
      "section.card.stack",
      { "aria-label": "Annotations" },
      h("header.row", h("h2.grow", "Annotations"), mayReview && reviewerLabel()),
      h("div.stack.divided", blocks.length ? blocks : undefinedYet),
      more,
    ),
    span.evaluations.length > 0 &&
      h("section.card.stack", { "aria-label": "Evaluators" }, h("h2", "Evaluators"), evaluators),
  );
  element.questions = blocks;
  element.hasTyping = () => blocks.some(({ control }) => control.isUnsaved?.());
  element.hasUnsaved = () => element.isConnected && (unfinished.size > 0 || element.hasTyping());
  element.save = () =>
    Promise.all([...unfinished, ...blocks.map(({ control }) => control.save?.())]);
  draw(span);
  return (shown = element);
}
