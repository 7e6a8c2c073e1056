// The summary of annotations: values by day, and how often each evaluator is overruled.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number, percent, valueText } from "../lib/format.js";
import { notice } from "../lib/widgets.js";
import { chartCard, COLOURS, columnChart, NEUTRAL } from "./charts.js";

const DAY = 86_400_000;

const shade = (height) => `color-mix(in oklch, ${COLOURS[0]} ${100 * height}%, ${COLOURS[1]})`;

/** Days are in UTC, as the API counts them. */
export async function annotationCharts(dayCount, signal) {
  const days = Array.from({ length: dayCount }, (_, at) =>
    new Date(Date.now() - (dayCount - 1 - at) * DAY).toISOString().slice(0, 10),
  );
  const { keys, evaluators } = await get(
    "/api/v1/annotations/summary",
    { since: days[0] },
    { signal },
  );
  const cards = [
    ...keys.filter((key) => key.count).map((key) => keyCard(key, days)),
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
    label: new Date(day).toLocaleDateString("en", {
      month: "short",
      day: "numeric",
      timeZone: "UTC",
    }),
    amounts: series.map(({ amountOf }) => (byDay.has(day) ? amountOf(byDay.get(day)) : 0)),
  }));
  const mean = key.values.reduce((total, { value, count }) => total + value * count, 0) / key.count;
  const note =
    count(key.count, "annotation") + (key.type === "range" ? ` · mean ${number(mean)}` : "");
  return chartCard(key.title, note, columnChart({ title: `${key.title} by day`, series, columns }));
}

function seriesOf({ type, values }) {
  if (!values.length)
    return [{ name: "Annotations", colour: COLOURS[0], amountOf: (day) => day.count }];
  const groups = type === "range" ? bands(values) : commonest(values);
  return groups.map(({ name, colour, members }) => {
    const held = new Set(members.map(({ value }) => value));
    return {
      name,
      colour,
      amountOf: (day) =>
        day.values.reduce((total, one) => total + (held.has(one.value) ? one.count : 0), 0),
    };
  });
}

function commonest(values) {
  const ranked = values.toSorted((a, b) => b.count - a.count);
  const named = ranked
    .slice(0, COLOURS.length)
    .map((one, at) => ({ name: valueText(one.value), colour: COLOURS[at], members: [one] }));
  const rest = ranked.slice(COLOURS.length);
  return rest.length ? [...named, { name: "Others", colour: NEUTRAL, members: rest }] : named;
}

/** Numbers come in order. Many are joined into a few bands, coloured from low to high. */
function bands(values) {
  const size = Math.ceil(values.length / 6);
  const runs = Array.from({ length: Math.ceil(values.length / size) }, (_, at) =>
    values.slice(at * size, (at + 1) * size),
  );
  return runs.map((members, at) => ({
    name:
      members.length > 1
        ? `${members[0].value} to ${members.at(-1).value}:`
        : `${members[0].value}:`,
    colour: shade(runs.length > 1 ? at / (runs.length - 1) : 1),
    members,
  }));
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
