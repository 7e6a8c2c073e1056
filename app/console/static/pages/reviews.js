import { find, get } from "../lib/api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { clip, words } from "../lib/format.js";
import { select } from "../lib/forms.js";
import { loading } from "../lib/lists.js";
import { asked, D, keep } from "../lib/place.js";
import { button, curl, empty } from "../lib/widgets.js";
import { eventApi, reviewForm, stateBadge } from "../parts/review-form.js";

const EVENTS = `${D}/retrieval-events`;
const STATES = ["unreviewed", "reviewed", "promoted"];
const KEYS = [
  ["J K", "move"],
  ["Y", "relevant"],
  ["N", "not relevant"],
  ["U", "undo"],
  ["← →", "other search"],
];

const state = select(
  STATES.map((name) => [name, words(name)]),
  asked("state").state,
  { "aria-label": "State" },
);
const suggested = select(
  [
    ["", "With or without a suggestion"],
    ["true", "With a suggestion"],
  ],
  asked("suggested").suggested,
  { "aria-label": "Suggestion" },
);
const filter = () => ({ state: state.value, suggested: suggested.value });
const queue = h("nav.queue.card.stack", { "aria-label": "Searches" });
const pane = h("div.stack");
const forms = new WeakMap(); // so that unsaved judgments outlive a look at another search
const opened = new Map(); // by id, so that they outlive a new reading of the queue too
let events = [];
let cursor = null;
let current = null;

const view = loading(async (signal) => {
  const { event_id } = asked("event_id");
  const page = await get(EVENTS, filter(), { signal });
  const isListed = page.data.some((event) => event.event_id === event_id);
  const linked = event_id && !isListed && (await find(eventApi(event_id), { signal }));
  events = [linked || [], page.data].flat().map(asOpened);
  cursor = page.next_cursor;
  current = null;
  if (!events.length) return none();
  open(events.find((event) => event.event_id === event_id) ?? events[0]);
  return h("div.split.review-layout", queue, pane);
});

export default async function show(root) {
  state.onchange = suggested.onchange = ({ target }) => {
    target.blur(); // so that the keys go to the review
    restart();
  };
  addEventListener("keydown", press);
  await view.load();
  const key = ([keys, meaning]) =>
    h(
      "span",
      keys.split(" ").map((one) => [h("kbd", one), " "]),
      meaning,
    );
  fill(root, h("div.row", state, suggested, h("div.row.keys.push.judges", KEYS.map(key))), view);
}

/** The search as it was opened before, unless it has changed since. */
function asOpened(event) {
  const old = opened.get(event.event_id);
  const marks = ["created_at", "state", "review_revision"];
  return marks.every((name) => old?.[name] === event[name]) ? old : event;
}

function restart() {
  keep({ ...filter(), event_id: null });
  return view.load();
}

function press(event) {
  if (
    !current ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    event.target.closest("select, dialog")
  )
    return;
  const { keys } = forms.get(current);
  const action = {
    ...keys,
    arrowdown: keys.j,
    arrowup: keys.k,
    arrowright: () => step(1),
    arrowleft: () => step(-1),
  }[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  // Held down, these would go on to save the searches that follow, unread.
  if (!(event.repeat && [keys.a, keys.s, keys.p].includes(action))) action();
}

function open(event) {
  current = event;
  opened.set(event.event_id, event);
  if (!forms.has(event))
    forms.set(event, reviewForm(event, { onDone: advance, onDeleted: restart }));
  keep({ event_id: event.event_id });
  fill(pane, forms.get(event));
  drawQueue();
  queue.querySelector("[aria-current=true]").scrollIntoView({ block: "nearest" });
}

function drawQueue() {
  const entry = (event) =>
    button(
      [h("span.text.clamp", clip(event.query)), event.state !== state.value && stateBadge(event)],
      () => open(event),
      "quiet",
      { "aria-current": event === current, "data-key": event.event_id },
    );
  redraw(
    queue,
    events.map(entry),
    cursor && button(h("span.muted", "Show more"), loadMore, "quiet"),
  );
}

async function loadMore() {
  const queued = events;
  const page = await get(EVENTS, { ...filter(), cursor });
  if (queued !== events) return;
  const listed = new Set(events.map((event) => event.event_id));
  events.push(...page.data.filter((event) => !listed.has(event.event_id)).map(asOpened));
  cursor = page.next_cursor;
  drawQueue();
}

/** Whether there was a search in that direction. */
async function step(by) {
  const place = events.indexOf(current) + by;
  if (place === events.length && cursor) await loadMore();
  if (events[place]) open(events[place]);
  return Boolean(events[place]);
}

async function advance(done) {
  if (done !== current) return drawQueue();
  if (!(await step(1))) await restart();
}

function none() {
  if (suggested.value)
    return empty(
      "search",
      `No ${state.value} search has a suggestion`,
      "Send your users' clicks and verdicts, and they suggest a review.",
      curl(`${D}/signals`, { event_id: "1", rank: 1, kind: "click" }),
    );
  if (state.value !== "unreviewed")
    return empty(
      "search",
      `No ${state.value} searches`,
      "Choose Unreviewed to judge some results.",
    );
  const results = [{ rank: 1, text: "Refunds take 5 days." }];
  return empty(
    "check",
    "No searches to review",
    "Send your product's searches here, or trace them. " +
      "Each result that you judge relevant can become a training pair.",
    curl(EVENTS, { event_id: "1", query: "refund", results }),
  );
}
