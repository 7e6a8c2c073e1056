// Parts of a page that load: the latest request wins, and a refusal shows in place.

import { get } from "./api.js";
import { h, redraw } from "./dom.js";
import { number } from "./format.js";
import { select } from "./forms.js";
import { asked, keep } from "./place.js";
import { button, failure } from "./widgets.js";

const PAGE_SIZE = 25;

// A control that is replaced while it is being pressed never gets its click.
let released;
addEventListener("pointerdown", () => {
  const lifted = new Promise((resolve) =>
    addEventListener("pointerup", () => setTimeout(resolve), { once: true }),
  );
  released = Promise.race([lifted, pause(400)]);
});

/** An element whose `load()` shows what `produce(signal)` gives. */
export function loading(produce) {
  const element = h("div.results.stack");
  let current;
  element.load = async () => {
    current?.abort();
    const { signal } = (current = new AbortController());
    element.ariaBusy = "true";
    try {
      const content = await produce(signal);
      await released;
      if (!signal.aborted) redraw(element, content);
    } catch (error) {
      if (!signal.aborted) redraw(element, failure(error, element.load));
    }
    if (!signal.aborted) element.ariaBusy = "false";
  };
  return element;
}

/**
 * One of the API's lists, a page at a time. `filters` names the parameters of the address that it
 * passes on, `draw` shows a page's entries, and `none` shows that there are none. `fetch` is for
 * a list that pages in another way.
 */
export function pagedList({ path, filters = [], draw, none, fetch = get }) {
  // The API's cursors only lead forward, so those of earlier pages are kept with the history entry.
  // So is how many entries came before each: a page of large ones ends early.
  const trail = () => history.state?.trail ?? [];

  const list = loading(async function produce(signal) {
    const query = { ...asked(...filters), cursor: trail().at(-1)?.cursor, limit: PAGE_SIZE };
    const page = await fetch(path, query, { signal });
    if (!page.data.length && trail().length) {
      keep({}, { trail: trail().slice(0, -1) });
      return produce(signal);
    }
    list.page = page;
    return page.data.length
      ? [await draw(page.data, page), pager(page)]
      : none(Object.keys(asked(...filters)).length > 0);
  });

  async function turnTo(cursors) {
    keep({}, { trail: cursors });
    await list.load();
    if (list.getBoundingClientRect().top < 0) list.scrollIntoView();
  }

  function pager({ data, next_cursor, total_count }) {
    const before = trail().at(-1)?.before ?? 0;
    const range = `${number(before + 1)}–${number(before + data.length)}`;
    const turn = (label, cursors, possible) =>
      button(label, () => turnTo(cursors), "small", { disabled: !possible, "data-key": label });
    const turns = (before > 0 || next_cursor) && [
      turn("Previous", trail().slice(0, -1), before),
      turn("Next", [...trail(), { cursor: next_cursor, before: before + data.length }], next_cursor),
    ];
    const total = total_count == null ? "" : ` of ${number(total_count)}`;
    return (
      (turns || total) &&
      h("nav.row", { "aria-label": "Pages" }, h("span.muted.grow", range + total), turns)
    );
  }

  list.filter = (changes) => {
    keep(changes, null);
    return list.load();
  };
  list.chooser = (name, label, choices) =>
    select([["", `Any ${label.toLowerCase()}`], ...choices], asked(name)[name], {
      "aria-label": label,
      onchange: (event) => list.filter({ [name]: event.target.value }),
    });
  return list;
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Load `part` again and again, while the tab is in view. `interval()` gives the milliseconds. */
export async function keepFresh(part, interval, isWanted = () => true) {
  for (;;) {
    await pause(interval());
    const isIdle = part.ariaBusy !== "true" && getSelection().isCollapsed;
    if (isIdle && !document.hidden && isWanted()) await part.load();
  }
}
