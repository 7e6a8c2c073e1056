// A frozen version, with what each export profile gives.

import { download, remove, url } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { count, number, percent, words } from "../lib/format.js";
import { confirmDanger, select } from "../lib/forms.js";
import { D, datasetPage } from "../lib/place.js";
import { button, iconButton, notice, time } from "../lib/widgets.js";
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

/** With an `earlier` version, it offers to compare the two. */
export function versionCard(version, onDeleted, earlier) {
  const { tags, exclude_tags } = version.selection;
  const askToDelete = () =>
    confirmDanger(
      `Delete ${versionName(version)}?`,
      "It can no longer be exported. The live pairs stay.",
      "Delete version",
      () => remove(`${D}/versions/${version.id}`).then(onDeleted),
    );
  const about = [
    version.name && `Version ${version.id}`,
    count(version.pair_count, "pair"),
    version.corpus_count && `${count(version.corpus_count, "passage")} of the corpus`,
    version.eval_fraction && `${percent(version.eval_fraction)} held out by ${version.split_by}`,
    version.unaudited && `${number(version.unaudited)} not audited`,
  ];
  const link = (label, query) =>
    h("a.button.small", { href: datasetPage("versions", { version: version.id, ...query }) }, label);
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
          about.filter(Boolean).join(" · "),
          " · ",
          time(version.created_at),
          " · ",
          h("span", { title: version.sha256 }, `SHA-256 ${version.sha256.slice(0, 12)}…`),
        ),
      ),
      link("See its pairs"),
      earlier && link(`Compare with version ${earlier.id}`, { from: earlier.id }),
      iconButton("trash", `Delete ${versionName(version)}`, askToDelete, "edits"),
    ),
    h(
      "div.row",
      tags.length > 0 && [h("span.label", "With any of"), tags.map(tagChip)],
      exclude_tags.length > 0 && [h("span.label", "Without"), exclude_tags.map(tagChip)],
    ),
    version.eval_seen_in_train > 0 && leakNotice(version),
    downloader(version),
  );
}

function leakNotice({ eval_seen_in_train, profiles }) {
  return notice(
    "warn",
    `The answer is also in train for ${number(eval_seen_in_train)} of `,
    `${count(profiles.full.eval.rows, "held-out pair")}, so scores on them will flatter. `,
    "To avoid that, split by passage.",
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
  const noCorpus = notice(
    "warn",
    "This version has no corpus, so the export holds only the passages that some pair has, and ",
    "scores on it will be too high. Import the rest under Corpus, then freeze again.",
  );

  function update({ target } = {}) {
    if (target === profile)
      split.value = WHOLE_BY_DEFAULT.includes(profile.value) ? "all" : "train";
    format.hidden = profile.value === "beir";
    noCorpus.hidden = profile.value !== "beir" || version.corpus_count > 0;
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
  return [h("div.row", { onchange: update }, profile, split, format, outcome), noCorpus];
}
