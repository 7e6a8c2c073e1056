// The small parts that every page is made of.

import { ApiError } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { ago, clip, number } from "./format.js";

/** `look` is its classes. While `action` runs, another press does nothing. */
export function button(label, action, look = "", attributes = {}) {
  const element = h("button", { type: "button", class: look, ...attributes }, label);
  element.addEventListener("click", () => whileBusy(element, action));
  return element;
}

export function iconButton(name, label, action, look = "") {
  return button(icon(name), action, `quiet square ${look}`, {
    title: label,
    "aria-label": label,
    "data-key": label,
  });
}

export async function whileBusy(element, action) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  try {
    await action();
  } finally {
    element.ariaBusy = null;
  }
}

export const badge = (label, tone) => h("span.badge", { class: tone }, label);
export const chip = (label, tone) =>
  h("span.chip", { class: tone, title: clip(label) }, clip(label));
export const notice = (tone, ...content) =>
  h("div.notice", { class: tone, role: tone === "bad" ? "alert" : null }, content);
export const excerpt = (text, look) =>
  text ? h("div.text.clamp", { class: look }, clip(text)) : null;
export const time = (instant) =>
  h(
    "time.muted.nowrap",
    { datetime: instant, title: new Date(instant).toLocaleString() },
    ago(instant),
  );

/** A message of the API's, whose commands are between backticks. */
export const prose = (message) =>
  message.split(/`(feedline [^`]+)`/).map((piece, at) => (at % 2 ? h("code", piece) : piece));

function headed(tag, title, about, ...actions) {
  const text = h("div", h(tag, title), about && h("p.muted", about));
  return h("header.heading", text, h("div.row", actions));
}

export const heading = (...parts) => headed("h1", ...parts);
export const subheading = (...parts) => headed("h2.text", ...parts);

export function empty(picture, title, advice, ...actions) {
  return h("div.empty", icon(picture), h("h2", title), h("p", advice), actions);
}

/** From `[label, amount, tone]` entries. */
export function figures(entries) {
  const figure = ([label, amount, tone]) =>
    h("div", { class: tone }, h("dt", label), h("dd", number(amount)));
  return h("dl.figures", entries.map(figure));
}

/** From `[name, value]` entries. One with no value is left out. */
export function facts(entries) {
  const known = entries.filter(([, value]) => value != null && value !== "");
  return h(
    "dl.facts",
    known.map(([name, value]) => [h("dt", name), h("dd.text", value)]),
  );
}

/** A column is `[title, cell of a row, classes]`. Columns of `actions` show no title. */
export function table(columns, rows, look) {
  const isTitled = (title, classes = "") =>
    typeof title === "string" && !classes.includes("actions");
  const head = ([title, , classes]) =>
    h(
      "th",
      { scope: "col", class: classes },
      classes?.includes("actions") ? h("span.unseen", title) : title,
    );
  const cell = (row, [title, draw, classes]) =>
    h("td", { class: classes, "data-label": isTitled(title, classes) ? title : null }, draw(row));
  const body = rows.map((row) =>
    h(
      "tr",
      columns.map((column) => cell(row, column)),
    ),
  );
  return h(
    "div.table",
    h("table", { class: look }, h("thead", h("tr", columns.map(head))), h("tbody", body)),
  );
}

/** A table in which a click anywhere on a row follows its `a.name`, unless it selects text. */
export function linkedTable(columns, rows, look) {
  const element = table(columns, rows, look);
  element.classList.add("linked");
  element.onclick = ({ target }) => {
    if (target.closest("a, button") || !getSelection().isCollapsed) return;
    target.closest("tbody tr")?.querySelector("a.name").click();
  };
  return element;
}

export function toast(message, tone = "good") {
  const note = h("p", { class: tone }, prose(message));
  fill(document.getElementById("toasts"), note);
  setTimeout(() => note.remove(), tone === "good" ? 4000 : 10000);
}

/** What to show in place of a part that the API refused. Any other error is thrown on. */
export function failure(error, retry) {
  if (!(error instanceof ApiError)) throw error;
  if (error.status === 404) return empty("search", "Nothing is here", prose(error.message));
  return empty(
    "close",
    "This could not be loaded",
    prose(error.message),
    button("Try again", retry),
  );
}

export const crumbs = (label, href) =>
  h("nav.crumbs", { "aria-label": "Breadcrumbs" }, h("a", { href }, label));

/** A command that posts `body`, for an empty page to offer. */
export function curl(path, body) {
  const lines = [
    `curl ${location.origin}${path}`,
    '-H "Authorization: Bearer $KEY"',
    `--json '${JSON.stringify(body)}'`,
  ];
  return h("pre", lines.join(" \\\n  "));
}
