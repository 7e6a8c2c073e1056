// The table of spans that Traces and Logs share.

import { h } from "../lib/dom.js";
import { clip, valueText, words } from "../lib/format.js";
import { badge, chip, curl, empty, excerpt, table, time } from "../lib/widgets.js";
import { gist } from "./payload.js";

const MOST_CHIPS = 4;

export const spanName = (span) => span.name || words(span.kind);

export function spanTable(spans, pageOf) {
  const name = (span) => [
    h("a.name.text.clamp", { href: pageOf(span) }, clip(spanName(span))),
    h("small", words(span.kind)),
  ];
  const columns = [
    ["Span", name, "whole lead slim"],
    ["Input", (span) => excerpt(gist(span.input)), "whole"],
    ["Output", (span) => excerpt(gist(span.output)), "whole muted"],
    ["Feedback", feedback, "whole broad"],
    ["When", (span) => time(span.created_at), "slim"],
  ];
  return table(columns, spans, "fixed");
}

function feedback({ annotations, evaluations }) {
  const chips = [
    ...[...Map.groupBy(annotations, ({ key }) => key)].map(keyChip),
    ...evaluations.map((one) =>
      chip(
        `${one.name}: ${valueText(one.effective_value)}`,
        one.corrections.length ? "warn" : "info",
      ),
    ),
  ];
  const more = chips.length - MOST_CHIPS;
  return (
    chips.length > 0 && h("div.chips", chips.slice(0, MOST_CHIPS), more > 0 && badge(`+${more}`))
  );
}

function keyChip([key, values]) {
  return chip(
    values.length > 1 ? `${key} ×${values.length}` : `${key}: ${valueText(values[0].value)}`,
  );
}

export function noSpans(picture, title, advice, kind) {
  const span = { kind, input: "Hello", output: "Hi" };
  return empty(picture, title, advice, curl("/api/v1/spans", span));
}
