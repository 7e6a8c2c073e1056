// A frozen version, with what each export profile gives.

import { download, remove, url } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { count, number, percent, words } from "../lib/format.js";
import { confirmDanger, select } from "../lib/forms.js";
import { D, datasetPage } from "../lib/place.js";
import { button, iconButton, time } from "../lib/widgets.js";
import { tagChip } from "./tags.js";

const PROFILES = {
  pairs: "Pairs: anchor, positive",
  triplets: "Triplets: anchor, positive, negative",
  flagembedding: "FlagEmbedding",
  beir: "BEIR (zip)",
  full: "Full, with ids and tags",
};
const FORMATS = { jsonl: "JSON Lines", parquet: "Parquet", csv: "CSV" };
const WHOLE_BY_DEFAULT = ["beir", "full"];

const versionName = (version) => version.name ?? `Version ${version.id}`;

export function versionCard(version, onDeleted) {
  const { tags, exclude_tags } = version.selection;
  const askToDelete = () =>
    confirmDanger(
      `Delete ${versionName(version)}?`,
      "It can no longer be exported. The live pairs stay.",
      "Delete version",
      () => remove(`${D}/versions/${version.id}`).then(onDeleted),
    );
  const held = version.eval_fraction > 0 && ` · ${percent(version.eval_fraction)} held out`;
  return h(
    "section.card.stack",
    { "aria-label": versionName(version) },
    h(
      "header.row",
      h(
        "div.title",
        h("h2.text", versionName(version)),
        h(
          "small",
          count(version.pair_count, "pair"),
          held,
          " · ",
          time(version.created_at),
          " · ",
          h("span", { title: version.sha256 }, `SHA-256 ${version.sha256.slice(0, 12)}…`),
        ),
      ),
      h(
        "a.button.small",
        { href: datasetPage("versions", { version: version.id }) },
        "See its pairs",
      ),
      iconButton("trash", `Delete ${versionName(version)}`, askToDelete, "edits"),
    ),
    h(
      "div.row",
      tags.length > 0 && [h("span.label", "With any of"), tags.map(tagChip)],
      exclude_tags.length > 0 && [h("span.label", "Without"), exclude_tags.map(tagChip)],
    ),
    downloader(version),
  );
}

function downloader(version) {
  const profile = select(Object.entries(PROFILES), null, { "aria-label": "Profile" });
  const split = select(
    ["train", "eval", "all"].map((name) => [name, words(name)]),
    null,
    { "aria-label": "Split", hidden: !version.eval_fraction },
  );
  const format = select(Object.entries(FORMATS), null, { "aria-label": "Format" });
  const outcome = h("div.row.grow.nowrap.yield");

  function update({ target } = {}) {
    if (target === profile)
      split.value = WHOLE_BY_DEFAULT.includes(profile.value) ? "all" : "train";
    format.hidden = profile.value === "beir";
    const { rows, left_out } = version.profiles[profile.value][split.value];
    const href = url(`${D}/versions/${version.id}/export`, {
      profile: profile.value,
      split: split.value,
      format: format.hidden ? null : format.value,
    });
    fill(
      outcome,
      h("span.muted.grow", count(rows, "row"), left_out > 0 && `, ${number(left_out)} left out`),
      button([icon("download"), "Download"], () => download(href), "primary", { disabled: !rows }),
    );
  }

  update();
  return h("div.row", { onchange: update }, profile, split, format, outcome);
}
