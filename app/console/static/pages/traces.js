import { fill, h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { debounced, input } from "../lib/forms.js";
import { pagedList } from "../lib/lists.js";
import { asked, spanPage } from "../lib/place.js";
import { empty, heading } from "../lib/widgets.js";
import { noSpans, spanTable } from "../parts/span-list.js";

const KINDS = ["chat_completion", "responses", "deployment", "retrieval", "other"];

export default async function show(root) {
  const list = pagedList({
    path: "/api/v1/spans",
    filters: ["kind", "trace_id"],
    draw: (spans) => spanTable(spans, spanPage),
    none,
  });
  const trace = input({
    type: "search",
    placeholder: "Find a trace by its id",
    "aria-label": "Trace id",
    value: asked("trace_id").trace_id,
  });
  trace.oninput = debounced(() => list.filter({ trace_id: trace.value }));
  await list.load();
  fill(
    root,
    heading(
      "Traces",
      "The spans of your model calls and retrievals, newest first. Open one to annotate it.",
    ),
    h(
      "div.row",
      trace,
      list.chooser(
        "kind",
        "Kind",
        KINDS.map((kind) => [kind, words(kind)]),
      ),
    ),
    list,
  );
}

function none(isFiltered) {
  if (isFiltered) return empty("search", "No spans match", "A trace id must be whole and exact.");
  const advice = `Point an OpenTelemetry exporter at ${location.origin}/v1/traces, or send a span:`;
  return noSpans("traces", "No spans yet", advice, "chat_completion");
}
