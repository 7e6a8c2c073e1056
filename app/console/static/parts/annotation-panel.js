// A span's annotations and evaluators. One reviewer's values can be set, changed and removed.

import { post, remove } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { clip, valueText } from "../lib/format.js";
import { dialog, field, input } from "../lib/forms.js";
import { given, mayWrite } from "../lib/place.js";
import { button, iconButton, whileBusy } from "../lib/widgets.js";
import { evaluatorBlock } from "./evaluator.js";
import { finished } from "./job-status.js";
import { choiceButtons, choicesOf, typedValue } from "./value-controls.js";

const REVIEWER = "feedline.reviewer";
const reviewer = () => localStorage.getItem(REVIEWER) ?? given.owner;

export const spanPath = ({ trace_id, span_id }) =>
  `/traces/${encodeURIComponent(trace_id)}/spans/${encodeURIComponent(span_id)}`;

export function annotationPanel(span, definitions, reload) {
  const path = `/v2${spanPath(span)}/annotation`;
  const header = h("header.row");
  const values = h("div.stack.divided");
  const evaluators = h("div.stack.divided");
  const drafts = new Map(); // what is typed but not saved outlives a redraw
  let writes = Promise.resolve();

  /** One at a time, so that quick presses each build on the one before. */
  function write(request) {
    const done = writes.then(async () => {
      await finished(await request());
      span = await reload();
      draw();
    });
    writes = done.catch(() => {});
    return done;
  }
  const setValue = (entry) =>
    post(path, { annotations: [entry], metadata: { identity_id: reviewer() } });
  const removeValue = (named, identity_id) => remove(path, { ...named, metadata: { identity_id } });
  const mine = (key) =>
    span.annotations.find((one) => one.key === key && one.identity_id === reviewer());

  function draw() {
    redraw(
      header,
      h("h2.grow", "Annotations"),
      button(`As ${clip(reviewer(), 24)}`, changeReviewer, "quiet small writes", {
        title: "Change the reviewer",
        "data-key": "reviewer",
      }),
    );
    redraw(
      values,
      definitions.length
        ? definitions.map(block)
        : h(
            "p.muted",
            "Nothing can be annotated until it is defined. ",
            h("a", { href: "/definitions" }, "Add a definition"),
            ".",
          ),
    );
    const actions = {
      reviewer: reviewer(),
      correct: (entry) => write(() => setValue(entry)),
      uncorrect: (id, identity) =>
        write(() => removeValue({ parent_annotation_ids: [id] }, identity)),
    };
    redraw(
      evaluators,
      span.evaluations.map((evaluation) => evaluatorBlock(evaluation, actions)),
    );
  }

  function block(definition) {
    const { key, title } = definition;
    const stored = span.annotations.filter((one) => one.key === key);
    const opinion = ({ identity_id, value }) => {
      const who = identity_id ?? "anonymous";
      const drop = () => write(() => removeValue({ keys: [key] }, identity_id));
      return h(
        "li.opinion",
        h("span.muted.text", clip(who, 60)),
        h("span.text.grow", valueText(value)),
        iconButton("close", `Remove ${title} by ${who}`, drop, "writes"),
      );
    };
    return h(
      "div.stack.tight",
      { role: "group", "aria-label": title },
      h("h3.text", title),
      mayWrite && control(definition),
      stored.length > 0
        ? h("ul.opinions", stored.map(opinion))
        : !mayWrite && h("p.muted", "No value"),
    );
  }

  function control(definition) {
    const { key, type, title } = definition;
    const chosen = () => [mine(key)?.value ?? []].flat();
    function press(value) {
      const others = type === "multi_select" ? chosen().filter((one) => one !== value) : [];
      const next = chosen().includes(value) ? others : [...others, value];
      if (!next.length) return removeValue({ keys: [key] }, reviewer());
      return setValue({ key, value: type === "multi_select" ? next : value });
    }
    if (choicesOf(definition))
      return choiceButtons(key, choicesOf(definition), chosen(), (value) =>
        write(() => press(value)),
      );

    const box = typedValue(definition, drafts.get(key) ?? mine(key)?.value, {
      "aria-label": title,
      "data-key": `${key}/box`,
    });
    const save = h("button.small", { "data-key": `${key}/save` }, "Save");
    box.oninput = () => drafts.set(key, box.value);
    function onsubmit(event) {
      event.preventDefault();
      const value = box.read();
      async function request() {
        const job = await setValue({ key, value });
        drafts.delete(key);
        return job;
      }
      whileBusy(save, () => write(request));
    }
    return h("form.row", { onsubmit }, box, save);
  }

  function changeReviewer() {
    const name = input({ required: true, value: reviewer() });
    const content = field(
      "Reviewer",
      name,
      "Sent as identity_id, and remembered in this browser. Each reviewer has one value for a key.",
    );
    dialog({
      title: "Annotate as",
      content,
      submit() {
        localStorage.setItem(REVIEWER, name.value);
        draw();
      },
    });
  }

  draw();
  return h(
    "aside.stack",
    h("section.card.stack", { "aria-label": "Annotations" }, header, values),
    span.evaluations.length > 0 &&
      h("section.card.stack", { "aria-label": "Evaluators" }, h("h2", "Evaluators"), evaluators),
  );
}
