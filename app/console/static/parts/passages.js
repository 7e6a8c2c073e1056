// Ranked passages to judge, as the search review and the playground show them.

import { h } from "../lib/dom.js";
import { clip } from "../lib/format.js";
import { mayEdit } from "../lib/place.js";
import { button } from "../lib/widgets.js";

export const LONGEST_SHOWN = 5000;

const TONES = { true: "good", false: "bad" };

export function passage(rank, text, { verdict, isCurrent, note }, controls) {
  const attributes = { class: TONES[verdict], "aria-current": isCurrent };
  const shown = h("p.text", clip(text, LONGEST_SHOWN));
  const body = note ? h("div.stack.tight", shown, note) : shown;
  return h("li.passage", attributes, h("span.rank", rank), body, controls);
}

/** `verdict` is true, false or missing. Pressing the chosen button again gives `onJudge(null)`. */
export function verdictButtons([yes, no], rank, verdict, onJudge, isAllowed = mayEdit) {
  function choice(label, meaning) {
    const isChosen = verdict === meaning;
    const look = isChosen ? `small ${TONES[meaning]}` : "small";
    return button(label, () => onJudge(isChosen ? null : meaning), look, {
      "aria-pressed": isChosen,
      "data-key": `${rank}/${label}`,
      disabled: !isAllowed,
    });
  }
  return h("div.row", choice(yes, true), choice(no, false));
}
