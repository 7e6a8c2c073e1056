// Findings one at a time: the flagged pair beside its twin, and the ways to settle it.

import { find, get, post, remove } from "../lib/api.js";
import { markDifference } from "../lib/difference.js";
import { h } from "../lib/dom.js";
import { clip, count, words } from "../lib/format.js";
import { confirmDanger } from "../lib/forms.js";
import { loading } from "../lib/lists.js";
import { D, datasetPage, mayEdit } from "../lib/place.js";
import { badge, button, empty, subheading, toast } from "../lib/widgets.js";
import { openPair } from "./pair-editor.js";
import { recount } from "./pair-table.js";
import { LONGEST_SHOWN } from "./passages.js";

const ROLES = ["anchor", "positive", "negative"];
const NEAR_DUPLICATE = "audit:near_duplicate";
const READING_MS = 400; // a press this soon after a finding appears was meant for the one before

/** `titles` has the name of each kind of finding, and `tag` may choose one kind. */
export function findingReview(tag, titles) {
  const passed = []; // the cursors of the findings that were left for later
  let shownAt = 0;

  const view = loading(async (signal) => {
    const page = await get(`${D}/findings`, { tag, cursor: passed.at(-1), limit: 1 }, { signal });
    const [finding] = page.data;
    if (!finding) return end(page.total_count);
    const load = (id) => id && find(`${D}/examples/${id}`, { signal });
    const twinId = finding.related_id !== finding.example_id && finding.related_id;
    const [pair, twin] = await Promise.all([load(finding.example_id), load(twinId)]);
    if (!pair) return end(page.total_count);
    shownAt = performance.now();
    const left = `${count(page.total_count, "finding")} to settle. ${finding.reason}`;
    return [
      subheading(titles[finding.tag], left, moves(page.next_cursor)),
      h("div.row.edits", actions(finding, pair, twin)),
      sideBySide(finding, pair, twin),
    ];
  });

  function moves(next) {
    const go = (change) => () => {
      change();
      return view.load();
    };
    return [
      keyed("Previous", "P", go(() => passed.pop()), "", !passed.length),
      keyed("Next", "N", go(() => passed.push(next)), "", !next),
    ];
  }

  function actions(finding, pair, twin) {
    const settling = (label, key, action, look) => {
      const ifSeen = () =>
        view.ariaBusy !== "true" && performance.now() - shownAt > READING_MS && action();
      return keyed(label, key, ifSeen, look, !mayEdit);
    };
    const keep = () =>
      settle(`Pair ${pair.id} is kept.`, () =>
        post(`${D}/findings/${pair.id}/keep`, {
          tag: finding.tag,
          expected_revision: pair.revision,
        }),
      );
    const isNear = twin && finding.tag === NEAR_DUPLICATE;
    return [
      settling(twin ? "Keep both" : "Keep it", "B", keep, "primary"),
      isNear && settling("Keep this one", "K", () => askToDelete(twin, pair)),
      settling("Delete this one", "D", () => askToDelete(pair, twin)),
      settling("Edit", "E", () => openPair(pair, view.load)),
    ];
  }

  function askToDelete(pair, other) {
    const query = { expected_revision: pair.revision };
    confirmDanger(
      `Delete pair ${pair.id}?`,
      `${other ? `Pair ${other.id} stays. ` : ""}Frozen versions keep their copy.`,
      "Delete pair",
      () => settle(`Pair ${pair.id} is deleted.`, () => remove(`${D}/examples/${pair.id}`, null, { query })),
    );
  }

  async function settle(outcome, request) {
    try {
      await request();
      toast(outcome);
    } catch (error) {
      if (error.code !== "embedding_example_revision_conflict" && error.status !== 404) throw error;
      toast("Someone changed that pair meanwhile, so nothing was done. Look again.", "bad");
    }
    await Promise.all([view.load(), recount()]);
  }

  function end(left) {
    const report = h("a.button", { href: datasetPage("audit") }, "Back to the report");
    if (!left) return empty("check", "No findings are left", "Each has been settled.", report);
    const restart = () => {
      passed.length = 0;
      return view.load();
    };
    const again = button("Start again", restart, "primary");
    return empty("audit", "That was the last", `${count(left, "finding")} to settle.`, again);
  }

  addEventListener("keydown", (event) => {
    const isPlain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey);
    if (!isPlain || document.querySelector("dialog[open]")) return;
    const key = CSS.escape(event.key.toUpperCase());
    const target = view.ariaBusy !== "true" && view.querySelector(`[aria-keyshortcuts="${key}"]`);
    if (!target) return;
    event.preventDefault(); // or the letter would land in the dialog that it opens
    target.click();
  });
  return view;
}

function keyed(label, key, action, look, disabled) {
  const attributes = { disabled, "aria-keyshortcuts": key, "data-key": key };
  return button([label, h("kbd", { "aria-hidden": true }, key)], action, look, attributes);
}

function sideBySide({ tag }, pair, twin) {
  const plain = (one) => ROLES.map((role) => clip(one[role] ?? "", LONGEST_SHOWN));
  if (!twin) return pairCard(pair, badge("Flagged", "warn"), plain(pair));
  const isNear = tag === NEAR_DUPLICATE;
  const marked = ROLES.map((role) => markDifference(pair[role] ?? "", twin[role] ?? ""));
  const [own, other] = [pair, twin].map((one, side) =>
    isNear ? marked.map((sides) => sides[side]) : plain(one),
  );
  if (!isNear) [own[2], other[1]] = [h("mark", own[2]), h("mark", other[1])];
  return h(
    "div.grid.findings",
    pairCard(pair, badge("This one: flagged", "warn"), own),
    pairCard(twin, badge(isNear ? "Its twin" : "Has it as the positive", "good"), other),
  );
}

function pairCard(pair, label, texts) {
  const text = (role, at) =>
    pair[role] && h("div", h("div.label", words(role)), h("p.text", texts[at]));
  return h(
    "section.card.stack",
    { "aria-label": `Pair ${pair.id}` },
    h("header.row", h("h2.grow", `Pair ${pair.id}`), label),
    ROLES.map(text),
  );
}
