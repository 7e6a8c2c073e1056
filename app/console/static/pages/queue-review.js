// Working through a queue by keyboard: the call, its questions, next.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { confirmDanger } from "../lib/forms.js";
import { loading, pause } from "../lib/lists.js";
import { given, spanPage } from "../lib/place.js";
import { button, crumbs, empty, notice, toast, whileBusy } from "../lib/widgets.js";
import { allDefinitions, annotationPanel } from "../parts/annotations/panel.js";
import { reviewer } from "../parts/annotations/reviewer.js";
import { queueApi, questionsOf } from "../parts/queues/api.js";
import { spanContent } from "../parts/span-content.js";

const PATH = queueApi(given.queue);
const AS_REVIEWER = { identity_id: reviewer };
// No call is read this fast, so a press that comes sooner was meant for the one before.
const SETTLE_MS = 600;
const KEYS = [
  ["1 … 9", "answer"],
  ["J K", "move"],
  ["E", "type"],
  ["Esc", "stop typing"],
];

let keys = {}; // what each does for the item on show

export default async function show(root) {
  const [queue, definitions] = await Promise.all([get(PATH), allDefinitions()]);
  const standing = h("span.muted", { role: "status" });
  const view = loading(async () => {
    keys = {};
    const item = await post(`${PATH}/next`, AS_REVIEWER);
    const reload = () => get(`${PATH}/items/${item._id}`);
    const [span, { metadata }] = await Promise.all([item && reload(), get(PATH)]);
    fill(standing, `${number(metadata.done_count)} of ${number(metadata.items_count)} done`);
    if (!item) return nothingLeft(metadata);
    const panel = annotationPanel(span, questionsOf(queue, definitions), reload, { inQueue: true });
    return itemView(item, span, panel, () => view.load().then(() => scrollTo(0, 0)));
  });
  addEventListener("keydown", press);
  await view.load();
  const key = ([names, meaning]) => h("span", h("kbd", names), " ", meaning);
  fill(
    root,
    h(
      "header.heading",
      h(
        "div",
        crumbs("Progress", `/queues/${queue._id}`),
        h("div.row", h("h1.text", queue.display_name), standing),
      ),
      h("div.row.keys", KEYS.map(key)),
    ),
    queue.description && notice("info", h("span.text", queue.description)),
    view,
  );
}

function itemView(item, span, panel, next) {
  const { questions } = panel;
  let at = 0;

  function moveTo(place) {
    at = Math.max(0, Math.min(questions.length - 1, place));
    questions.forEach((one, index) => (one.ariaCurrent = String(index === at)));
    questions[at]?.scrollIntoView({ block: "nearest" });
  }

  async function leave(how) {
    keys = {};
    try {
      if (how === "done") await panel.save();
      await post(`${PATH}/items/${item._id}/${how}`, AS_REVIEWER);
    } catch (error) {
      if (!["queue_item_taken", "queue_item_not_found"].includes(error.code)) {
        keys = own;
        throw error;
      }
      toast(error.message, "warn");
    }
    await next();
  }

  function askToSkip() {
    if (!panel.hasTyping()) return leave("skip");
    const explanation = "What you typed and did not save is lost.";
    confirmDanger("Skip this item?", explanation, "Skip item", () => leave("skip"));
  }

  const footer = h("footer.row");
  const keyed = (label, key, action, look) =>
    button([label, h("kbd", { "aria-hidden": true }, key)], () => whileBusy(footer, action), look, {
      disabled: true,
    });
  const done = keyed("Done", "D", () => leave("done"), "primary");
  const skip = keyed("Skip", "S", askToSkip);
  const own = {
    j: () => moveTo(at + 1),
    k: () => moveTo(at - 1),
    e: () => questions.slice(at).find(({ control }) => control.edit)?.control.edit(),
    digit: (digit) => questions[at]?.control.pressDigit?.(digit) && moveTo(at + 1),
    d: () => done.click(),
    s: () => skip.click(),
  };
  pause(SETTLE_MS).then(() => {
    done.disabled = skip.disabled = false;
    keys = own;
  });
  questions.forEach((one, index) => one.addEventListener("focusin", () => moveTo(index)));
  moveTo(0);
  panel.prepend(
    fill(footer, h("a.grow", { href: spanPage(span), target: "_blank" }, "Open span"), skip, done),
  );
  return h("div.split.reviewing", h("div.stack", spanContent(span)), panel);
}

function press(event) {
  const { target, key } = event;
  if (event.repeat || event.altKey || target.closest("dialog")) return;
  const isTyping = target.matches("input, textarea");
  if (isTyping && key === "Escape") return target.blur();
  const isCommand = event.ctrlKey || event.metaKey;
  if (isCommand ? key !== "Enter" : isTyping) return;
  const action = /^\d$/.test(key) ? keys.digit : keys[isCommand ? "d" : key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action(Number(key));
}

function nothingLeft({ items_count, done_count }) {
  const advice =
    items_count > done_count
      ? "The open items wait for other reviewers, or someone holds them for a few minutes."
      : "Every item is done.";
  const back = h("a.button", { href: `/queues/${given.queue}` }, "See the progress");
  return empty("check", "Nothing is left for you", advice, back);
}
