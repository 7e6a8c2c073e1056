// Two texts, each with the words marked that the other lacks.

import { h } from "./dom.js";

const MAX_EDITS = 1000; // past this, all between the first and the last change is marked
const CONTEXT = 160; // characters kept on each side of a change
const WORDS = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}\p{N}]+|\s+|./gu;

/** The children of an element for each text. A long stretch that both share is cut short. */
export function markDifference(one, other) {
  const sides = [one, other].map((text) => text.match(WORDS) ?? []);
  const shared = sharedWords(...sides);
  return sides.map((words, side) => draw(words, shared[side]));
}

/** For each side, whether each word is in the other too. */
function sharedWords(a, b) {
  const shared = [a, b].map((words) => new Uint8Array(words.length));
  const match = (x, y) => (shared[0][x] = shared[1][y] = 1);
  const furthest = shortestEdit(a, b);
  let [x, y] = [a.length, b.length];
  const slideBack = (limit) => {
    while (x > limit && y > 0 && a[x - 1] === b[y - 1]) match(--x, --y);
  };
  if (!furthest) {
    slideBack(0);
    for (let at = 0; at < Math.min(x, y) && a[at] === b[at]; at++) match(at, at);
    return shared;
  }
  for (let edits = furthest.length - 1; edits > 0; edits--) {
    const [before, k] = [furthest[edits - 1], x - y];
    const from = comesFromAbove(before, k) ? k + 1 : k - 1;
    slideBack(before.get(from) + (from < k));
    [x, y] = [before.get(from), before.get(from) - from];
  }
  slideBack(0);
  return shared;
}

/** Myers' algorithm: for each number of edits, how far into `a` each diagonal gets. */
function shortestEdit(a, b) {
  const furthest = [];
  let before = new Map([[1, 0]]);
  for (let edits = 0; edits <= MAX_EDITS; edits++) {
    const reached = new Map();
    furthest.push(reached);
    for (let k = -edits; k <= edits; k += 2) {
      let x = comesFromAbove(before, k) ? before.get(k + 1) : before.get(k - 1) + 1;
      while (x < a.length && a[x] === b[x - k]) x++;
      reached.set(k, x);
      if (x === a.length && x - k === b.length) return furthest;
    }
    before = reached;
  }
  return null;
}

const comesFromAbove = (before, k) => (before.get(k - 1) ?? -1) < (before.get(k + 1) ?? -1);

function draw(words, shared) {
  const runs = [];
  words.forEach((word, at) => {
    if (runs.at(-1)?.isShared === shared[at]) runs.at(-1).text += word;
    else runs.push({ isShared: shared[at], text: word });
  });
  return runs.map(({ isShared, text }) => (isShared ? shortened(text) : h("mark", text)));
}

function shortened(text) {
  if (text.length < 3 * CONTEXT) return text;
  const [start, end] = [text.slice(0, CONTEXT), text.slice(-CONTEXT)];
  return [start.toWellFormed(), h("span.muted", " […] "), end.toWellFormed()];
}
