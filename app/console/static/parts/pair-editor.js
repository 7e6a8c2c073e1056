// The dialogs that add and change one pair.

import { get, post, put, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { confirmDanger, dialog, field, textarea } from "../lib/forms.js";
import { D, mayEdit } from "../lib/place.js";
import { button, facts, notice, toast } from "../lib/widgets.js";
import { metadataEditor, metadataText, suppliersOf } from "./pair-metadata.js";
import { listTags, namesOf, tagPicker } from "./tags.js";

const TEXTS = { anchor: "Anchor", positive: "Positive", negative: "Negative" };
const HINTS = {
  anchor: "A query or a question",
  positive: "A passage that answers it",
  negative: "Optional: a passage that does not",
};

const textsOf = (pair) => [
  ...Object.entries(TEXTS).map(([name, label]) => [label, pair[name]]),
  ["Metadata", metadataText(pair.metadata)],
];

function pairForm(pair, tags) {
  const names = Object.keys(TEXTS);
  const boxes = Object.fromEntries(
    names.map((name) => [
      name,
      textarea({
        value: pair[name] ?? "",
        placeholder: HINTS[name],
        required: name !== "negative",
      }),
    ]),
  );
  const picker = tagPicker(tags, pair.tag_ids);
  const metadata = metadataEditor(pair.metadata);
  const element = h(
    "div.stack",
    names.map((name) => field(TEXTS[name], boxes[name])),
    picker,
    metadata,
  );
  element.read = async (newest) => ({
    anchor: boxes.anchor.value,
    positive: boxes.positive.value,
    negative: boxes.negative.value || null,
    tag_ids: await picker.ids(),
    metadata: metadata.applyTo(newest?.metadata ?? {}),
  });
  return element;
}

export async function addPair(onChange) {
  const form = pairForm({}, await listTags());
  async function submit() {
    const pair = await post(`${D}/examples`, await form.read());
    toast(`Saved as pair ${pair.id}.`);
    await onChange();
  }
  dialog({ title: "Add a pair", content: form, action: "Add pair", look: "wide", submit });
}

export async function openPair(pair, onChange) {
  const title = `Pair ${pair.id}`;
  const [suppliers, tags] = await Promise.all([suppliersOf(pair), listTags()]);
  if (!mayEdit) return dialog({ title, content: [facts(textsOf(pair)), suppliers], look: "wide" });

  const path = `${D}/examples/${pair.id}`;
  const form = pairForm(pair, tags);
  const conflict = h("div.stack");
  let newest = pair;

  async function submit() {
    try {
      await put(path, {
        ...changes(pair, await form.read(newest), newest),
        expected_revision: newest.revision,
      });
    } catch (error) {
      if (error.code !== "embedding_example_revision_conflict") throw error;
      newest = await get(path);
      fill(conflict, newerText(newest, await listTags())).scrollIntoView({ block: "nearest" });
      return false;
    }
    toast(`Pair ${pair.id} is saved.`);
    await onChange();
  }

  const askToDelete = () =>
    confirmDanger(
      `Delete pair ${pair.id}?`,
      "Frozen versions keep their copy of it.",
      "Delete pair",
      async () => {
        await remove(path, null, { query: { expected_revision: newest.revision } });
        editor.close();
        await onChange();
      },
    );

  const editor = dialog({ title, content: [conflict, form, suppliers], look: "wide", submit });
  editor
    .querySelector("footer")
    .prepend(button("Delete", askToDelete, "quiet bad"), h("span.grow"));
}

/** Only what this person changed, so that a save after a conflict keeps the rest of theirs. */
function changes(opened, typed, newest) {
  const texts = Object.keys(TEXTS).filter((name) => typed[name] !== opened[name]);
  const added = typed.tag_ids.filter((id) => !opened.tag_ids.includes(id));
  const kept = newest.tag_ids.filter(
    (id) => typed.tag_ids.includes(id) || !opened.tag_ids.includes(id),
  );
  return {
    ...Object.fromEntries(texts.map((name) => [name, typed[name]])),
    tag_ids: [...new Set([...kept, ...added])],
    metadata: typed.metadata,
  };
}

function newerText(pair, tags) {
  return notice(
    "warn",
    h(
      "div.stack.tight",
      { role: "alert" },
      h("strong", "This pair was changed while you were editing. It now reads:"),
      h("div.payload", facts([...textsOf(pair), ["Tags", namesOf(pair.tag_ids, tags).join(", ")]])),
      h("p", "What you typed is kept below. Save again to apply the fields that you changed."),
    ),
  );
}
