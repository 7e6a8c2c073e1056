// Fields, and dialogs that stay open, with what was typed, until the API has agreed.

import { ApiError } from "./api.js";
import { fill, h } from "./dom.js";
import { button, notice, prose, whileBusy } from "./widgets.js";

export function field(label, control, hint) {
  return h("div.field", h("label.field", label, control), hint && h("small", hint));
}

export const input = (attributes = {}) =>
  h("input", { autocomplete: "off", dir: "auto", ...attributes });
export const textarea = (attributes = {}) => h("textarea", { dir: "auto", ...attributes });

export function secretField(label, value, hint) {
  return field(label, input({ readonly: true, value, onfocus: (e) => e.target.select() }), hint);
}

/** From `[value, label]` entries. */
export function select(choices, chosen, attributes = {}) {
  const option = ([value, label]) =>
    h("option", { value, selected: String(value) === String(chosen ?? "") }, label);
  return h("select", attributes, choices.map(option));
}

/** Check boxes from `[value, label]` entries. `chosen()` gives the values of the checked ones. */
export function checkboxes(legend, choices, checked = []) {
  const boxes = choices.map(([value]) =>
    h("input", { type: "checkbox", checked: checked.includes(value) }),
  );
  const options = choices.map(([, label], at) =>
    h("label.option", boxes[at], h("span.text", label)),
  );
  const element = h(
    "fieldset",
    { hidden: !choices.length },
    h("legend", legend),
    h("div.options", options),
  );
  element.chosen = () => choices.filter((_, at) => boxes[at].checked).map(([value]) => value);
  return element;
}

export const lines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
export const commaSeparated = (text) => lines(text.replaceAll(",", "\n"));

export function debounced(action, milliseconds = 200) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

/** With no `submit` it only shows. If `submit` gives false, the dialog stays open. */
export function dialog({ title, content, action = "Save", submit, look, danger }) {
  const problem = h("div.stack");
  const confirm = submit && h("button.primary", { class: danger && "bad" }, action);
  const cancel = button(submit ? "Cancel" : "Close", () => element.close());
  const form = h(
    "form.stack",
    h("h2.text", title),
    content,
    problem,
    h("footer.row", cancel, confirm),
  );
  const element = h(
    "dialog",
    { class: look, "aria-label": title, onclose: () => element.remove() },
    form,
  );

  async function attempt() {
    fill(problem);
    try {
      if ((await submit()) !== false) element.close();
    } catch (error) {
      if (!(error instanceof ApiError) || !element.open) throw error;
      fill(problem, notice("bad", prose(error.message)));
    }
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    if (submit) whileBusy(confirm, attempt);
  };
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  document.body.append(element);
  element.showModal();
  return element;
}

export function confirmDanger(title, explanation, action, submit) {
  return dialog({ title, content: h("p.muted.text", explanation), action, submit, danger: true });
}
