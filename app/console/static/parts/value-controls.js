// The control for one value of an annotation or a correction, by its type.

import { h } from "../lib/dom.js";
import { valueText } from "../lib/format.js";
import { input, textarea } from "../lib/forms.js";
import { button } from "../lib/widgets.js";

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

export function choiceButtons(name, choices, chosen, onPress) {
  const choice = (value) =>
    button(valueText(value), () => onPress(value), "small choice", {
      "aria-pressed": chosen.includes(value),
      "data-key": `${name}/${value}`,
    });
  return h("div.row", choices.map(choice));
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
