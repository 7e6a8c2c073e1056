// A span's input and output, as the messages or texts that the server reads from them.

import { fill, h } from "../lib/dom.js";
import { clip, words } from "../lib/format.js";
import { button, notice } from "../lib/widgets.js";

const LONGEST_SHOWN = 20_000;
const MOST_MESSAGES = 200;

export const section = (title, ...content) =>
  h("section.card.stack.tight", { "aria-label": title }, h("h2", title), content);

export function spanContent(span) {
  const { messages, input_message_count: split } = span;
  const failure = span.status === "error" && notice("bad", text(span.error ?? "It failed."));
  return [
    section("Input", side(messages.slice(0, split), span.input_text, span.input)),
    section("Output", failure, side(messages.slice(split), span.output_text, span.output)),
  ];
}

function side(messages, plain, stored) {
  if (!messages.length && plain == null) return h("p.muted", "None was recorded.");
  const isPlain = !messages.length || (messages.length === 1 && stored === messages[0].content);
  const earlier = messages.length - MOST_MESSAGES;
  const shown = isPlain
    ? text(plain ?? "")
    : [
        earlier > 0 && h("p.muted", `The first ${earlier} turns are only in the JSON.`),
        messages.slice(-MOST_MESSAGES).map(message),
      ];
  return [h("div.stack.tight.payload", shown), stored != null && stored !== plain && asJson(stored)];
}

function message({ role, content, reasoning, tool_calls = [] }) {
  const call = ({ function: { name, arguments: given } }) =>
    h("div.tool-call", h("span.label", "Calls"), h("strong.text", clip(name)), text(given, "code"));
  return h(
    "div.message",
    { "data-role": role },
    h("div.label", role === "tool" ? "Tool result" : words(clip(role, 40))),
    reasoning && h("details.muted", h("summary", "Reasoning"), text(reasoning)),
    content && text(content),
    tool_calls.map(call),
  );
}

/** Laying out megabytes takes seconds, so the rest waits until it is asked for. */
function text(whole, tag = "p") {
  const element = h(`${tag}.text`, clip(whole, LONGEST_SHOWN));
  if (whole.length <= LONGEST_SHOWN) return element;
  element.append(" ", button("Show all", () => fill(element, whole), "small"));
  return element;
}

function asJson(value) {
  const body = h("div.payload");
  const draw = () => fill(body, text(JSON.stringify(value, null, 2), "pre"));
  return h("details", { ontoggle: draw }, h("summary", "As JSON"), body);
}
