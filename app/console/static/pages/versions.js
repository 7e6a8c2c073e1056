import { get, post } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { checkboxes, dialog, field, input } from "../lib/forms.js";
import { pagedList } from "../lib/lists.js";
import { asked, D, datasetPage, given, keep, mayWrite } from "../lib/place.js";
import { button, empty, subheading, table } from "../lib/widgets.js";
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
    versions.map((version) => versionCard(version, list.load)),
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
  const { version, without } = asked("version", "without");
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
  async function submit() {
    const selection = { tag_ids: included.chosen(), exclude_tag_ids: excluded.chosen() };
    watch(
      await post(`${D}/versions`, {
        name: name.value || null,
        ...selection,
        eval_fraction: share.valueAsNumber / 100,
      }),
    );
  }
  const held = field(
    "Percent held out for evaluation",
    share,
    "Split by anchor, so that no question is on both sides.",
  );
  dialog({
    title: "Freeze a version",
    content: [field("Name", name), included, excluded, held],
    action: "Freeze",
    look: "wide",
    submit,
  });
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
