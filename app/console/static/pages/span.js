// One span, or the log of one.

import { get, remove, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { clip, duration, secondsBetween, words } from "../lib/format.js";
import { confirmDanger } from "../lib/forms.js";
import { asked, given, spanPage } from "../lib/place.js";
import { badge, button, crumbs, facts } from "../lib/widgets.js";
import { allDefinitions, annotationPanel, spanPath } from "../parts/annotations/panel.js";
import { section, spanContent } from "../parts/span-content.js";
import { spanName } from "../parts/span-list.js";

export default async function show(root) {
  const path = given.log
    ? `/api/v1/logs/${given.log}`
    : `/api/v1${spanPath(asked("trace_id", "span_id"))}`;
  const [span, definitions] = await Promise.all([get(path), allDefinitions()]);
  const trace = await get("/api/v1/spans", { trace_id: span.trace_id });
  const title = h(
    "div",
    given.log ? crumbs("Logs", "/logs") : crumbs("Traces", "/traces"),
    h("div.row", h("h1.text", clip(spanName(span), 200)), span.name && badge(words(span.kind))),
  );
  const content = h(
    "div.stack",
    spanContent(span),
    trace.data.length > 1 && section("In this trace", siblings(span, trace)),
    section("Details", details(span)),
  );
  fill(
    root,
    h(
      "header.heading",
      title,
      button("Delete trace", () => deleteTrace(span), "quiet bad writes"),
    ),
    h(
      "div.split",
      content,
      annotationPanel(span, definitions, () => get(path)),
    ),
  );
}

function siblings(span, { data, next_cursor }) {
  const link = (one) =>
    h(
      "a.button.small.choice",
      { href: spanPage(one), "aria-current": one.span_id === span.span_id ? "page" : null },
      clip(spanName(one), 60),
    );
  const began = (one) => Date.parse(one.started_at ?? one.created_at);
  const inOrder = data.toReversed().toSorted((a, b) => began(a) - began(b));
  return h("div.row", inOrder.map(link), next_cursor && spansWith(span, "trace_id", "and more"));
}

const spansWith = (span, name, label = span[name]) =>
  span[name] && h("a", { href: url("/traces", { [name]: span[name] }) }, clip(label));

function details(span) {
  const attributes = (title, values) => {
    const entries = Object.entries(values).map(([name, value]) => [
      name,
      clip(typeof value === "string" ? value : JSON.stringify(value), 20_000),
    ]);
    return (
      entries.length > 0 &&
      h("details", h("summary", `${title} (${entries.length})`), h("div.payload", facts(entries)))
    );
  };
  return [
    facts([
      ["Model", spansWith(span, "model")],
      ["User", spansWith(span, "user_id")],
      ["Session", spansWith(span, "session_id")],
      ["Trace", spansWith(span, "trace_id")],
      ["Span", given.log ? h("a", { href: spanPage(span) }, span.span_id) : span.span_id],
      [
        "Log",
        !given.log && span.log_id
          ? h("a", { href: `/logs/${span.log_id}` }, `Log ${span.log_id}`)
          : null,
      ],
      ["Received", new Date(span.created_at).toLocaleString()],
      [
        "Took",
        span.started_at &&
          span.ended_at &&
          duration(secondsBetween(span.started_at, span.ended_at)),
      ],
    ]),
    attributes("Attributes", span.attributes),
    attributes("Resource", span.resource),
  ];
}

function deleteTrace(span) {
  confirmDanger(
    "Delete this trace?",
    "Its spans, logs, evaluations and annotations are deleted for good.",
    "Delete trace",
    async () => {
      await remove(`/api/v1/traces/${encodeURIComponent(span.trace_id)}`);
      location.replace(given.log ? "/logs" : "/traces");
    },
  );
}
