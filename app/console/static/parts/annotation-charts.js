// The summary of annotations: values by day, and how often each evaluator is overruled.

import { get, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number, percent, valueText } from "../lib/format.js";
import { notice } from "../lib/widgets.js";
import { allDefinitions } from "./annotations/panel.js";
import { chartCard, COLOURS, columnChart, NEUTRAL } from "./charts.js";

const DAY = 86_400_000;
const MOST_SERIES = 12;
const BANDS = 5;

const shade = (height) => `color-mix(in oklch, ${COLOURS[0]} ${100 * height}%, ${COLOURS[1]})`;
const colourAt = (place) => COLOURS[place] ?? `oklch(0.68 0.12 ${(place * 137.5) % 360})`;
const midnight = (day, daysLater = 0) => new Date(Date.parse(day) + daysLater * DAY).toISOString();
const daysAgo = (days) => new Date(Date.now() - days * DAY).toISOString().slice(0, 10);

/** When the charts of so many days begin. Days are in UTC, as the API counts them. */
export const periodStart = (dayCount) => midnight(daysAgo(dayCount - 1));

export async function annotationCharts(dayCount, signal) {
  const days = Array.from({ length: dayCount }, (_, at) => daysAgo(dayCount - 1 - at));
  const [{ keys, evaluators }, definitions] = await Promise.all([
    get("/api/v1/annotations/summary", { since: days[0] }, { signal }),
    allDefinitions(),
  ]);
  const defined = new Map(definitions.map((definition) => [definition.key, definition]));
  const cards = [
    ...keys
      .filter((key) => key.count && defined.has(key.key))
      .map((key) => keyCard({ ...defined.get(key.key), ...key }, days)),
    evaluators.length > 0 && evaluatorCard(evaluators),
  ];
  if (cards.some(Boolean)) return h("div.grid.charts", cards);
  return (
    keys.length > 0 &&
    notice(null, `There are no annotations from the last ${dayCount} days to chart.`)
  );
}

function keyCard(key, days) {
  const series = seriesOf(key);
  const byDay = new Map(key.days.map((day) => [day.day, day]));
  const columns = days.map((day) => ({
    day,
    label: new Date(day).toLocaleDateString("en", {
      month: "short",
      day: "numeric",
      timeZone: "UTC",
    }),
    amounts: series.map(({ amountOf }) => (byDay.has(day) ? amountOf(byDay.get(day)) : 0)),
  }));
  const linkOf = ({ filter }, column) =>
    filter &&
    url("/traces", {
      key: key.key,
      ...filter,
      annotated_since: midnight(column?.day ?? days[0]),
      annotated_until: column && midnight(column.day, 1),
    });
  const mean = key.values.reduce((total, { value, count }) => total + value * count, 0) / key.count;
  const note =
    count(key.count, "annotation") + (key.type === "range" ? ` · mean ${number(mean)}` : "");
  const chart = columnChart({ title: `${key.title} by day`, series, columns, linkOf });
  return chartCard(key.title, note, chart);
}

/** Colours come from the definition, never from the counts, so they hold in any period. */
function seriesOf(key) {
  if (!key.values.length)
    return [{ name: "Annotations", colour: COLOURS[0], filter: {}, amountOf: (day) => day.count }];
  return (key.type === "range" ? bands(key) : commonest(key)).map((group) => {
    const held = new Set(group.members.map(({ value }) => value));
    const amountOf = (day) =>
      day.values.reduce((total, one) => total + (held.has(one.value) ? one.count : 0), 0);
    return { ...group, amountOf };
  });
}

function commonest({ values, options }) {
  const placeOf = ({ value }) => (options ?? [true, false]).indexOf(value);
  const ranked = values.toSorted((a, b) => b.count - a.count);
  const named = ranked
    .slice(0, MOST_SERIES)
    .toSorted((a, b) => placeOf(a) - placeOf(b))
    .map((one) => ({
      name: valueText(one.value),
      colour: colourAt(placeOf(one)),
      filter: { value: one.value },
      members: [one],
    }));
  const rest = ranked.slice(MOST_SERIES);
  return rest.length ? [...named, { name: "Others", colour: NEUTRAL, members: rest }] : named;
}

/** A short scale has a band for each point, and any other a few of equal width. */
function bands({ values, min, max }) {
  const isScale = Number.isInteger(max - min) && max - min >= 2 && max - min <= 10;
  function heightOf({ value }) {
    if (isScale) return Math.round(value - min) / (max - min);
    const band = Math.floor((BANDS * (value - min)) / (max - min || 1));
    return Math.max(0, Math.min(BANDS - 1, band)) / (BANDS - 1);
  }
  return [...Map.groupBy(values, heightOf)].map(([height, members]) => {
    const [low, high] = [members[0].value, members.at(-1).value];
    return {
      name: low === high ? `${low}:` : `${low} to ${high}:`,
      colour: shade(height),
      filter:
        isScale && low === high && Number.isInteger(low)
          ? { value: low }
          : { min: beforeRounding(low, -1), max: beforeRounding(high, 1) },
      members,
    };
  });
}

/** The summary rounds to four digits and two decimals. This is the furthest that it may have been. */
function beforeRounding(value, direction) {
  const step = Math.max(0.01, 10 ** (Math.floor(Math.log10(Math.abs(value))) - 3));
  return Number((value + (direction * step) / 2).toPrecision(8));
}

function evaluatorCard(evaluators) {
  const row = ({ name, corrected, evaluations, correction_rate }) =>
    h(
      "div.stack.tight",
      h(
        "div.row",
        h("span.text.grow", name),
        h("small", `${number(corrected)} of ${number(evaluations)}`),
        h("strong", percent(correction_rate)),
      ),
      h("progress.warn", { value: correction_rate, "aria-label": name }),
    );
  const worstFirst = evaluators.toSorted((a, b) => b.correction_rate - a.correction_rate);
  return chartCard(
    "Evaluators overruled",
    "Over all time",
    h("div.stack.payload", worstFirst.map(row)),
  );
}
