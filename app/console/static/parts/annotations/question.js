// One definition's control. It is built once and never replaced, so no redraw touches typing.

import { h } from "../../lib/dom.js";
import { valueText } from "../../lib/format.js";
import { input, textarea } from "../../lib/forms.js";
import { button, whileBusy } from "../../lib/widgets.js";

const MOST_STEPS = 11;

/** The values that can be offered as buttons, if they are few. */
export function choicesOf({ type, options, min, max }) {
  if (type === "boolean") return [true, false];
  const isScale =
    type === "range" &&
    Number.isInteger(min) &&
    Number.isInteger(max) &&
    max - min > 1 &&
    max - min < MOST_STEPS;
  return isScale ? Array.from({ length: max - min + 1 }, (_, step) => min + step) : options;
}

/** A box to type a number or a text in. `read()` gives the value. */
export function typedValue({ type, min, max }, value, attributes) {
  const isNumber = type === "range" || type === "number";
  const shared = { required: true, value: value ?? "", ...attributes };
  const range = min == null ? null : `${min} to ${max}`;
  const box = isNumber
    ? input({ type: "number", step: "any", placeholder: range, ...shared })
    : textarea(shared);
  box.read = () => (isNumber ? box.valueAsNumber : box.value);
  return box;
}

/**
 * `store(value)` saves the reviewer's value, or removes it given null. The element has
 * `show(value)`, and either `pressDigit(digit)`, or `edit()`, `isUnsaved()` and `save()`.
 */
export function question(definition, store, { output, showsDigits }) {
  return choicesOf(definition)
    ? choiceQuestion(definition, store, showsDigits)
    : typedQuestion(definition, store, output);
}

function choiceQuestion(definition, store, showsDigits) {
  const choices = choicesOf(definition);
  const isScale = definition.type === "range" && definition.min >= 0 && definition.max <= 10;
  const digits = choices.map((value, at) => (isScale ? value : at + 1));
  let chosen = [];

  /** Pressing the one chosen value keeps it, so that a second click cannot undo the first. */
  function press(value) {
    const isChosen = chosen.includes(value);
    if (definition.type !== "multi_select") return isChosen || change(value);
    const next = isChosen ? chosen.filter((one) => one !== value) : [...chosen, value];
    return change(next.length ? next : null);
  }

  function change(value) {
    element.show(value);
    return store(value);
  }

  const buttons = choices.map((value, at) =>
    h(
      "button.small.choice",
      { type: "button", onclick: (event) => event.detail < 2 && press(value) },
      valueText(value),
      showsDigits && !isScale && digits[at] < 10 && h("kbd", { "aria-hidden": true }, digits[at]),
    ),
  );
  const element = h("div.row", buttons);
  element.show = (value) => {
    chosen = [value ?? []].flat();
    buttons.forEach((one, at) => (one.ariaPressed = String(chosen.includes(choices[at]))));
  };
  /** Tells whether that has answered the question. */
  element.pressDigit = (digit) => {
    if (!digits.includes(digit)) return false;
    press(choices[digits.indexOf(digit)]);
    return definition.type !== "multi_select";
  };
  return element;
}

function typedQuestion(definition, store, output) {
  const box = typedValue(definition, "", { "aria-label": definition.title, required: false });
  const save = h("button.small", "Save");
  const start = () => {
    box.value ||= output;
    box.focus();
  };
  const copy =
    definition.type === "correction" &&
    output &&
    button("Start from the output", start, "quiet small");
  const element = h("form.stack.tight", box, h("div.row", save, copy));
  let saved = "";

  element.show = (value) => {
    const isUnsaved = element.isUnsaved();
    const text = String(value ?? "").replaceAll(/\r\n?/g, "\n"); // as a box gives it back
    if (!isUnsaved && box.value !== text) box.value = text;
    saved = text;
  };
  element.edit = () => box.focus();
  element.isUnsaved = () => box.value !== saved;
  element.save = async () => {
    if (!element.isUnsaved()) return;
    const typed = box.value;
    await store(typed === "" ? null : box.read(), () => (saved = typed));
  };
  element.onsubmit = (event) => {
    event.preventDefault();
    whileBusy(save, element.save);
  };
  return element;
}
