import { fill, h, icon } from "../lib/dom.js";
import { pagedList } from "../lib/lists.js";
import { D, datasetPage } from "../lib/place.js";
import { chip, empty, excerpt, subheading, table } from "../lib/widgets.js";

const ABOUT =
  "The passages that your retriever searches, whether or not a pair has them. " +
  "The playground finds them, and a version's BEIR export is scored against them.";
const entries = (metadata) => Object.entries(metadata).map(([key, value]) => chip(`${key}: ${value}`));
const COLUMNS = [
  ["Passage", (passage) => excerpt(passage.text), "whole broad"],
  ["Metadata", (passage) => h("div.row", entries(passage.metadata)), "medium"],
];

function importLink() {
  const href = datasetPage("imports", { into: "corpus" });
  return h("a.button.primary.edits", { href }, icon("upload"), "Import passages");
}

export default async function show(root) {
  const list = pagedList({
    path: `${D}/corpus`,
    filters: ["source"],
    draw: (found) => [subheading("Corpus", ABOUT, importLink()), table(COLUMNS, found, "fixed")],
    none: () => empty("search", "No corpus yet", ABOUT, importLink()),
  });
  await list.load();
  fill(root, list);
}
