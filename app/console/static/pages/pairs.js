import { fill, h, icon } from "../lib/dom.js";
import { clip, number } from "../lib/format.js";
import { debounced, input } from "../lib/forms.js";
import { pagedList } from "../lib/lists.js";
import { asked, D, datasetPage, mayEdit } from "../lib/place.js";
import { button, empty, iconButton, table } from "../lib/widgets.js";
import { addPair, openPair } from "../parts/pair-editor.js";
import { metadataLinks } from "../parts/pair-metadata.js";
import { selection } from "../parts/pair-selection.js";
import { recount, textColumns } from "../parts/pair-table.js";
import { listSources } from "../parts/sources.js";
import { listTags, manageTags, namesOf, originAndTags, tagChoices } from "../parts/tags.js";

const BY_METADATA = [...new URLSearchParams(location.search).keys()].filter((name) =>
  name.startsWith("metadata."),
);
const FILTERS = ["q", "tag_id", "origin", "source", "import_id", "event_id", ...BY_METADATA];

const search = input({
  type: "search",
  placeholder: "Search the texts",
  "aria-label": "Search the texts",
  maxlength: 256,
  value: asked("q").q,
});
const filters = h("div.row");
const list = pagedList({ path: `${D}/examples`, filters: FILTERS, draw, none });
let tags = listTags();

export default async function show(root) {
  search.oninput = debounced(() => list.filter({ q: search.value }));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, textarea, dialog")) return;
    event.preventDefault();
    search.select();
  });
  const manage = button([icon("tag"), "Tags"], () => manageTags(refresh), "writes");
  const add = button([icon("plus"), "Add pair"], () => addPair(refresh), "primary edits");
  const listed = list.load();
  await drawFilters();
  fill(root, h("div.row", search, filters, manage, add), list);
  await listed;
}

async function refresh() {
  tags = listTags();
  await Promise.all([list.load(), drawFilters()]);
}

async function drawFilters() {
  const [dataset, known, sources] = await Promise.all([recount(), tags, listSources()]);
  const now = asked(...FILTERS);
  const origins = dataset.origins.map(({ origin, label, count }) => [
    origin,
    `${label} (${number(count)})`,
  ]);
  const drop = (name, label) =>
    now[name] &&
    button([clip(`${label} ${now[name]}`, 30), icon("close")], () => clear([name]), "", {
      "aria-pressed": true,
      title: "Remove this filter",
    });
  fill(
    filters,
    drop("import_id", "Import"),
    drop("event_id", "Search"),
    BY_METADATA.map((name) => drop(name, `${name.replace("metadata.", "")}:`)),
    list.chooser("tag_id", "Tag", tagChoices(known)),
    list.chooser("origin", "Origin", origins),
    sources.length > 0 && list.chooser("source", "Source", sources.map(sourceChoice)),
  );
}

const sourceChoice = ({ name, count }) => [name, `${clip(name, 30)} (${number(count)})`];

async function clear(names) {
  if (names.includes("q")) search.value = "";
  await Promise.all([
    list.filter(Object.fromEntries(names.map((name) => [name, null]))),
    drawFilters(),
  ]);
}

/** The pairs may have tags that were made after the tags were read. */
async function tagsFor(pairs) {
  const known = await tags.catch(() => []);
  const ids = new Set(known.map((tag) => tag.id));
  if (pairs.every((pair) => pair.tag_ids.every((id) => ids.has(id)))) return known;
  return (tags = listTags());
}

async function draw(pairs, page) {
  const known = await tagsFor(pairs);
  const picked = selection(page, bulkFilter(), refresh);
  const open = (pair) =>
    iconButton(mayEdit ? "edit" : "search", `${mayEdit ? "Edit" : "Read"} pair ${pair.id}`, () =>
      openPair(pair, refresh),
    );
  const about = (pair) => [
    originAndTags(pair, namesOf(pair.tag_ids, known)),
    metadataLinks(pair.metadata),
  ];
  const columns = [
    picked.column,
    ["Id", (pair) => h("small", String(pair.id)), "id muted"],
    ...textColumns(asked("q").q),
    ["Origin and tags", about, "medium"],
    ["Actions", open, "actions tiny"],
  ];
  return [table(columns, pairs, "fixed"), picked.bar];
}

/**
 * An address has only texts, and a JSON body takes no text for an id. An import's id alone would
 * take it back, and so reach pairs that it holds and this list does not show.
 */
function bulkFilter() {
  const ids = Object.entries(asked("tag_id", "import_id")).map(([name, id]) => [name, Number(id)]);
  const listed = asked("import_id").import_id && { origin: "import" };
  return { ...listed, ...asked(...FILTERS), ...Object.fromEntries(ids) };
}

function none(isFiltered) {
  if (isFiltered)
    return empty(
      "search",
      "No pairs match",
      "Try a shorter text, or fewer filters.",
      button("Clear filters", () => clear(FILTERS)),
    );
  const start = h(
    "a.button.primary.edits",
    { href: datasetPage("imports") },
    icon("upload"),
    "Import a file",
  );
  return empty(
    "datasets",
    "No pairs yet",
    "Import a file of questions and answers, promote reviewed searches, or add a pair by hand.",
    start,
  );
}
