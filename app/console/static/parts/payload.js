// A span's input or output can be any JSON. Chat messages and documents are shown as their text.

import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";

const asJson = (value) => JSON.stringify(value, null, 2);

/** The text to show in a list: of a conversation, its last message. */
export function gist(value) {
  if (value == null || typeof value === "string") return value;
  const found = messagesIn(value);
  return found ? found.at(found[0].role ? -1 : 0).text : JSON.stringify(value);
}

export function payload(value) {
  if (value == null) return h("p.muted", "None was recorded.");
  if (typeof value === "string") return h("p.text.payload", value);
  const found = messagesIn(value);
  if (!found) return h("pre.payload", asJson(value));
  const message = ({ role, text }, at) =>
    h("div.message", h("div.label", role ? words(role) : `Document ${at + 1}`), h("p.text", text));
  return [
    h("div.stack.tight.payload", found.map(message)),
    h("details", h("summary", "As JSON"), h("pre.payload", asJson(value))),
  ];
}

function messagesIn(value) {
  const items = [value.messages ?? value.choices ?? value]
    .flat()
    .map((item) => item?.message ?? item);
  const found = items.map((item) => ({
    role: typeof item?.role === "string" && item.role,
    text: textOf(item?.content ?? item?.parts ?? item?.text),
  }));
  return found.length && found.every(({ text }) => text != null) ? found : null;
}

function textOf(content) {
  if (!Array.isArray(content)) return typeof content === "string" ? content : null;
  return content
    .map((part) => textOf(part?.text ?? part?.content ?? part) ?? asJson(part))
    .join("\n");
}
