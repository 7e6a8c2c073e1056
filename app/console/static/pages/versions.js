import { get, post } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { count, number, words } from "../lib/format.js";
import { checkboxes, dialog, field, input, select } from "../lib/forms.js";
import { loading, pagedList } from "../lib/lists.js";
import { asked, D, datasetPage, given, keep, mayWrite } from "../lib/place.js";
import { badge, button, crumbs, empty, subheading, table } from "../lib/widgets.js";
import { passingCard } from "../parts/job-card.js";
import { textColumns } from "../parts/pair-table.js";
import { listTags, originAndTags, tagChoices } from "../parts/tags.js";
import { versionCard } from "../parts/version-card.js";

const freezes = h("div.stack");
const freezeButton = () =>
  button([icon("version"), "Freeze a version"], askToFreeze, "primary writes");
const list = pagedList({
  path: `${D}/versions`,
  draw: (versions) => [
    subheading(
      "Frozen versions",
      "A version never changes, whatever happens to the live pairs.",
      freezeButton(),
    ),
    versions.map((version, at) => versionCard(version, list.load, versions[at + 1])),
  ],
  none: () =>
    empty(
      "version",
      "No versions yet",
      "Freeze the pairs as they are now, all or by tag, " +
        "to download them in the shape that your trainer takes.",
      freezeButton(),
    ),
});

export default async function show(root) {
  const { version, without, from } = asked("version", "without", "from");
  if (version && from) return showDiff(root, Number(version), Number(from));
  if (version) return showPairs(root, `${D}/versions/${Number(version)}`);
  const [jobs] = await Promise.all([
    get("/api/v1/jobs", { dataset_id: given.dataset, kind: "freeze", limit: 3 }),
    list.load(),
  ]);
  jobs.data.filter((job) => !job.finished_at).forEach(watch);
  fill(root, freezes, list);
  keep({ without: null });
  if (without && mayWrite) await askToFreeze(without.split(",").map(Number));
}

function watch(job) {
  freezes.append(passingCard(job, () => list.filter({})));
}

async function askToFreeze(leftOut = []) {
  const choices = tagChoices(await listTags());
  const name = input({ placeholder: "Optional" });
  const included = checkboxes("Only pairs with any of these tags", choices);
  const excluded = checkboxes("Leave out pairs with any of these tags", choices, leftOut);
  const share = input({ type: "number", min: 0, max: 100, step: "any", value: 0, required: true });
  const splitBy = select([
    ["anchor", "Anchor: no question is on both sides"],
    ["passage", "Passage: no question or answer is on both sides"],
  ]);
  const chosen = loading(async (signal) => {
    const tags = { tag_id: included.chosen(), exclude_tag_id: excluded.chosen() };
    const { total_count } = await get(`${D}/examples`, { ...tags, limit: 1 }, { signal });
    freezing.querySelector("button.primary").disabled = !total_count;
    const told = total_count
      ? `The version will hold ${count(total_count, "pair")}.`
      : "No pair is chosen, so there is nothing to freeze.";
    return h("p", { role: "status" }, h("strong", told));
  });
  included.onchange = excluded.onchange = chosen.load;
  async function submit() {
    if (freezing.querySelector("button.primary").disabled) return false;
    const selection = { tag_ids: included.chosen(), exclude_tag_ids: excluded.chosen() };
    watch(
      await post(`${D}/versions`, {
        name: name.value || null,
        ...selection,
        eval_fraction: share.valueAsNumber / 100,
        split_by: splitBy.value,
      }),
    );
  }
  const held = field("Percent held out for evaluation", share);
  const freezing = dialog({
    title: "Freeze a version",
    content: [field("Name", name), included, excluded, held, field("Split by", splitBy), chosen],
    action: "Freeze",
    look: "wide",
    submit,
  });
  await chosen.load();
}

async function showDiff(root, version, from) {
  const change = (pair) => badge(words(pair.change), pair.change === "added" ? "good" : "bad");
  const title = `Version ${version}, compared with version ${from}`;
  const pairs = pagedList({
    path: `${D}/versions/${version}/diff`,
    filters: ["from"],
    draw: (found, { added, removed }) => [
      subheading(title, `${count(added, "pair")} added and ${number(removed)} removed.`),
      table([["Change", change, "slim"], ...textColumns()], found, "fixed"),
    ],
    none: () => empty("version", title, "They hold the same pairs."),
  });
  await pairs.load();
  fill(root, crumbs("Versions", datasetPage("versions")), pairs);
}

async function showPairs(root, path) {
  const columns = [
    ...textColumns(),
    ["Origin and tags", (pair) => originAndTags(pair, pair.tags), "medium"],
    ["Split", (pair) => words(pair.split), "slim muted"],
  ];
  const pairs = pagedList({
    path: `${path}/examples`,
    draw: (found) => table(columns, found, "fixed"),
    none: () => null,
  });
  const [version] = await Promise.all([get(path), pairs.load()]);
  fill(
    root,
    versionCard(version, () => location.replace(datasetPage("versions"))),
    pairs,
  );
}
