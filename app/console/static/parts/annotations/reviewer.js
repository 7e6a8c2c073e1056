// Who this browser annotates as. No two keys share a name by default.

import { h } from "../../lib/dom.js";
import { clip } from "../../lib/format.js";
import { dialog, field, input } from "../../lib/forms.js";
import { given } from "../../lib/place.js";
import { button } from "../../lib/widgets.js";

const STORED_AS = `feedline.reviewer.${given.keyId}`;

// Read once, so that a change in another tab cannot put this page's work under another name.
export const reviewer = given.keyName ?? localStorage.getItem(STORED_AS) ?? `key ${given.keyId}`;

export function reviewerLabel() {
  const label = `As ${clip(reviewer, 24)}`;
  return given.keyName
    ? h("span.muted.text", label)
    : button(label, askForName, "quiet small", { title: "Change your name" });
}

function askForName() {
  const name = input({ required: true, pattern: ".*\\S.*", maxlength: 256, value: reviewer });
  const hint = "This key has no name, so this browser remembers yours. Earlier values keep theirs.";
  dialog({
    title: "Annotate as",
    content: field("Reviewer", name, hint),
    submit() {
      localStorage.setItem(STORED_AS, name.value.trim());
      location.reload();
    },
  });
}
