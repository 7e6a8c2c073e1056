// An evaluator's output, with people's corrections beside it.

import { h } from "../../lib/dom.js";
import { clip, valueText } from "../../lib/format.js";
import { dialog, field, select, textarea } from "../../lib/forms.js";
import { button } from "../../lib/widgets.js";
import { choicesOf, typedValue } from "./question.js";

export function evaluatorBlock(evaluation, { corrections, mine, correct, removeButton }) {
  const { id, name } = evaluation;
  const corrected = (one) => {
    const verb = one.value === evaluation.value ? "Confirmed" : "Corrected";
    const label = `${verb} by ${clip(one.identity_id ?? "anonymous", 60)}`;
    return verdict(label, one, verb === "Corrected" && "correction", removeButton(one));
  };
  return h(
    "div.stack.tight",
    { role: "group", "aria-label": name },
    h(
      "div.row",
      h("h3.text.grow", name),
      button(mine ? "Change" : "Correct", () => ask(evaluation, mine, correct), "small reviews", {
        "data-key": id,
      }),
    ),
    h("div.verdicts", verdict("Original", evaluation), corrections.toReversed().map(corrected)),
  );
}

function verdict(label, { value, explanation }, look, action) {
  return h(
    "div.verdict",
    { class: look },
    h("div.label.text", label),
    h("strong.text", valueText(value)),
    explanation && h("p.muted.text", explanation),
    action,
  );
}

function ask(evaluation, mine, correct) {
  const shape = { type: evaluation.output_type, options: evaluation.options };
  const start = mine?.value ?? (shape.type === "boolean" ? !evaluation.value : evaluation.value);
  const choices = choicesOf(shape);
  const box = choices
    ? select(
        choices.map((value, at) => [at, valueText(value)]),
        choices.indexOf(start),
      )
    : typedValue(shape, start);
  const why = textarea({ value: mine?.explanation ?? "", placeholder: "Optional" });
  dialog({
    title: `Correct ${evaluation.name}`,
    content: [
      h("div.verdicts", verdict("Original", evaluation)),
      field("Right value", box),
      field("Explanation", why),
    ],
    action: "Save correction",
    submit: () =>
      correct({
        parent_annotation_id: evaluation.id,
        value: choices ? choices[box.value] : box.read(),
        explanation: why.value || null,
      }),
  });
}
