import { get, post, put } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { dialog, field, input } from "../lib/forms.js";
import { loading, pagedList } from "../lib/lists.js";
import { datasetApi, datasetPage, given, mayWrite, projectApi } from "../lib/place.js";
import { badge, button, empty, heading, table, toast } from "../lib/widgets.js";
import { askToDelete } from "../parts/deleting.js";
import { originBadge } from "../parts/tags.js";

export default async function show(root) {
  const content = given.project ? projectSection(given.project) : allProjects();
  fill(
    root,
    heading(
      "Datasets",
      "Training pairs, by project. The datasets of a project share its tags.",
      newProjectButton(),
    ),
    content,
  );
  await content.load();
}

function allProjects() {
  return pagedList({
    path: "/api/v1/projects",
    async draw(projects) {
      const sections = projects.map((project) => projectSection(project.slug));
      await Promise.all(sections.map((section) => section.load()));
      return sections;
    },
    none: () =>
      empty(
        "datasets",
        "No projects yet",
        "A project holds your datasets. It starts with one, ready for a file.",
        newProjectButton("primary"),
      ),
  });
}

function newProjectButton(look = "") {
  function ask() {
    const slug = input({ required: true, placeholder: "support-search" });
    dialog({
      title: "New project",
      content: field(
        "Name",
        slug,
        "Lower-case letters, digits, - and _. It is part of the project's URLs.",
      ),
      action: "Create project",
      async submit() {
        const project = await post("/api/v1/projects", { slug: slug.value.trim() });
        location.assign(`/projects/${project.slug}`);
      },
    });
  }
  return button([icon("plus"), "New project"], ask, `writes ${look}`);
}

function firstStep(slug, [first, ...others]) {
  if (first.ready_count || first.archived_at || others.length || !mayWrite) return null;
  const link = h("a", { href: datasetPage("imports", {}, slug, first.id) }, "Import a file");
  return h("p.muted", link, " of questions and answers to give this project its first pairs.");
}

function projectSection(slug) {
  const section = loading(async () => {
    const { data, max_datasets } = await get(`${projectApi(slug)}/datasets`);
    const create = () =>
      askName("New dataset", "Create dataset", "", (name) =>
        post(`${projectApi(slug)}/datasets`, { name }),
      );
    const drop = () => askToDelete("project", slug, projectApi(slug), () => location.assign("/"));
    const header = h(
      "header.row",
      h("h2.text", slug),
      h("span.muted.grow.nowrap", `${data.length} of ${max_datasets} datasets`),
      button("Delete project…", drop, "quiet small writes"),
      button([icon("plus"), "New dataset"], create, "small writes", { "data-key": "new" }),
    );
    return h(
      "section.project.stack.tight",
      { "aria-label": slug },
      header,
      table(columns, data, "datasets"),
      firstStep(slug, data),
    );
  });

  function askName(title, action, value, save) {
    const name = input({ required: true, value });
    dialog({
      title,
      action,
      content: field("Name", name),
      submit: () => save(name.value).then(section.load),
    });
    name.select();
  }

  function actions(dataset) {
    const path = datasetApi(slug, dataset.id);
    const rename = () =>
      askName("Rename dataset", "Rename", dataset.name, (name) => put(path, { name }));
    const drop = () => askToDelete("dataset", dataset.name, path, section.load);
    async function toggle() {
      await post(`${path}/${dataset.archived_at ? "unarchive" : "archive"}`);
      toast(`${dataset.name} is ${dataset.archived_at ? "open to changes again" : "archived"}.`);
      await section.load();
    }
    return h(
      "div.row.writes",
      !dataset.archived_at &&
        h("a.button.quiet.small", { href: datasetPage("imports", {}, slug, dataset.id) }, "Import"),
      !dataset.archived_at && button("Rename", rename, "quiet small"),
      dataset.archived_at && !dataset.is_default && button("Delete…", drop, "quiet small"),
      button(dataset.archived_at ? "Unarchive" : "Archive", toggle, "quiet small", {
        "data-key": dataset.id,
      }),
    );
  }

  const name = (dataset) =>
    h(
      "div.row",
      h("a.name.text", { href: datasetPage("pairs", {}, slug, dataset.id) }, dataset.name),
      dataset.is_default && dataset.name !== "Default" && badge("Default"),
      dataset.archived_at && badge("Archived", "warn"),
    );
  const origin = ({ origin, label, count }) =>
    count > 0 && originBadge(origin, `${label} ${number(count)}`);
  const columns = [
    ["Dataset", name, "whole lead"],
    ["Pairs", (dataset) => number(dataset.ready_count), "number"],
    [
      "Origins",
      (dataset) => dataset.ready_count > 0 && h("div.chips", dataset.origins.map(origin)),
    ],
    ["Actions", actions, "actions"],
  ];
  return section;
}
