// The page of spans that Traces and Logs share.

import { get, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { clip, count, valueText, words } from "../lib/format.js";
import { loading, pagedList } from "../lib/lists.js";
import { asked } from "../lib/place.js";
import {
  badge,
  button,
  chip,
  curl,
  empty,
  excerpt,
  heading,
  linkedTable,
  notice,
  prose,
  time,
} from "../lib/widgets.js";
import { deleteSpansButton, eraseButton } from "./deleting.js";
import { addToQueueButton } from "./queues/dialogs.js";
import { filterBar, FILTERS } from "./span-filters.js";

const MOST_CHIPS = 4;
const PROBLEMS = "/api/v1/export-problems";

export const spanName = (span) => span.name || words(span.kind);

/** With a `kind`, it lists only those. `none()` shows that no span has come yet. */
export async function showSpans(root, { title, about, path, kind, pageOf, none }) {
  const list = pagedList({
    path,
    filters: FILTERS,
    draw: (spans) => spanTable(spans, pageOf),
    none: (isFiltered) =>
      isFiltered ? empty("search", "No spans match", "Search for less, or remove a filter.") : none(),
  });
  const problems = exportProblems();
  await Promise.all([list.load(), !kind && problems.load()]);
  const currentFilter = () => ({ ...asked(...FILTERS), ...(kind && { kind }) });
  fill(
    root,
    heading(
      title,
      about,
      eraseButton(() => currentFilter().user_id, list.load),
      deleteSpansButton(currentFilter, list.load),
      addToQueueButton(currentFilter),
    ),
    problems,
    filterBar(list, !kind),
    list,
  );
}

export function noSpans(picture, title, advice, kind) {
  const span = { kind, input: "Hello", output: "Hi" };
  return empty(picture, title, advice, curl("/api/v1/spans", span));
}

function exportProblems() {
  const entry = ({ spans, last_seen_at, message }) =>
    h("p.text", prose(message), ` (${count(spans, "span")}; latest: `, time(last_seen_at), ")");
  const dismiss = () => remove(PROBLEMS).then(element.load);
  const element = loading(async (signal) => {
    const { data } = await get(PROBLEMS, {}, { signal });
    const title = h(
      "div.row",
      h("strong.grow", "Your OpenTelemetry exporter sent spans that could not be used"),
      button("Dismiss", dismiss, "small writes"),
    );
    return data.length > 0 && notice("warn", h("div.stack.tight.grow", title, data.map(entry)));
  });
  element.classList.add("export-problems");
  return element;
}

function spanTable(spans, pageOf) {
  const name = (span) => [
    h("a.name.text.clamp", { href: pageOf(span) }, clip(spanName(span))),
    h("small.text.clamp", clip(span.model ?? words(span.kind))),
  ];
  const output = ({ status, error, output_text }) => [
    status === "error" && badge("Error", "bad"),
    excerpt(output_text ?? error),
  ];
  const columns = [
    ["Span", name, "whole lead medium"],
    ["Input", (span) => excerpt(span.input_text), "whole"],
    ["Output", output, "whole muted"],
    ["Feedback", feedback, "whole medium"],
    ["When", (span) => [time(span.created_at), user(span)], "slim"],
  ];
  return linkedTable(columns, spans, "fixed");
}

function user({ user_id }) {
  const href = `?${new URLSearchParams({ user_id })}`;
  return user_id && h("small.text.clamp", h("a", { href, title: "This user's spans" }, clip(user_id)));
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
