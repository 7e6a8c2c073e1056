import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { clip, valueText, words } from "../lib/format.js";
import { select } from "../lib/forms.js";
import { loading, pagedList } from "../lib/lists.js";
import { asked, spanPage } from "../lib/place.js";
import { badge, empty, excerpt, heading, subheading, table, time } from "../lib/widgets.js";
import { annotationCharts, periodStart } from "../parts/annotation-charts.js";
import { downloadButton } from "../parts/annotations/download.js";
import { allDefinitions } from "../parts/annotations/panel.js";

const FILTERS = ["key", "source", "pending", "trace_id", "span_id"];
const PERIODS = [7, 30, 90, 365];

const COLUMNS = [
  [
    "Key",
    (one) => [
      h("strong.text", one.key ?? one.evaluator),
      " ",
      !one.key && badge("Correction", "warn"),
    ],
    "medium",
  ],
  ["Value", (one) => excerpt(valueText(one.value)), "whole"],
  ["Reviewer", (one) => excerpt(one.identity_id ?? "anonymous"), "medium muted"],
  ["Source", (one) => words(one.source), "slim muted"],
  [
    "Span",
    (one) =>
      one.pending
        ? badge("Waits for its span")
        : h("a.text", { href: spanPage(one) }, clip(one.span_id, 20)),
    "medium",
  ],
  ["When", (one) => time(one.occurred_at), "slim"],
];

export default async function show(root) {
  const period = select(
    PERIODS.map((days) => [days, `Last ${days} days`]),
    asked("days").days ?? 30,
    { "aria-label": "Period" },
  );
  const charts = loading((signal) => annotationCharts(Number(period.value), signal));
  period.onchange = () => {
    list.filter({ days: period.value });
    charts.load();
  };
  const list = pagedList({
    path: "/api/v1/annotations",
    filters: FILTERS,
    fetch(path, query, options) {
      const since = query.span_id ? null : periodStart(Number(period.value));
      return get(path, { ...query, since }, options);
    },
    draw: (found) => table(COLUMNS, found, "fixed"),
    none,
  });

  charts.load();
  const [definitions] = await Promise.all([allDefinitions(), list.load()]);
  const { span_id } = asked("span_id");
  const ofOneSpan = span_id && [
    `Only those on the span ${clip(span_id, 40)}. `,
    h("a", { href: "/annotations" }, "Show all"),
  ];
  const filters = [
    list.chooser(
      "key",
      "Key",
      definitions.map(({ key, title }) => [key, title]),
    ),
    list.chooser(
      "source",
      "Source",
      ["app", "reviewer", "unknown"].map((source) => [source, words(source)]),
    ),
    list.chooser("pending", "State", [
      ["false", "Applied"],
      ["true", "Pending"],
    ]),
  ];
  fill(
    root,
    heading(
      "Annotations",
      "What people say about your product's outputs.",
      downloadButton("/api/v1/annotations/export", definitions, () => asked(...FILTERS)),
      period,
    ),
    charts,
    definitions.length > 0 && subheading("Latest", ofOneSpan, filters),
    list,
  );
}

function none(isFiltered) {
  if (isFiltered) return empty("search", "No annotations match", "Choose another period or filter.");
  const links = h(
    "div.row",
    h("a.button.primary", { href: "/definitions" }, "Definitions"),
    h("a.button", { href: "/traces" }, "Traces"),
  );
  return empty(
    "annotations",
    "No annotations in this period",
    "Define what to ask, such as a rating, " +
      "then open a span to annotate it or send values through the API.",
    links,
  );
}
