// Where this page is. Its filters are kept in its address, so a reload or a link shows the same.

import { url } from "./api.js";

export const given = document.body.dataset;

export const projectApi = (slug = given.project) => `/api/v1/projects/${given.owner}/${slug}`;
export const datasetApi = (slug = given.project, id = given.dataset) =>
  `${projectApi(slug)}/datasets/${id}`;
export const P = projectApi();
export const D = datasetApi();

export function datasetPage(tab, query, slug = given.project, id = given.dataset) {
  return url(`/projects/${slug}/datasets/${id}${tab === "pairs" ? "" : `/${tab}`}`, query);
}

export const spanPage = ({ trace_id, span_id }) => url("/traces/span", { trace_id, span_id });

/** Those of the named parameters that the address has. */
export function asked(...names) {
  return Object.fromEntries(
    [...new URLSearchParams(location.search)].filter(
      ([name, value]) => value && names.includes(name),
    ),
  );
}

export function keep(changes, state = history.state) {
  const query = { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes };
  history.replaceState(state, "", url(location.pathname, query));
}

/** It never settles, so the button that waits for it takes no second press while the page loads. */
export const leaveFor = (address) => new Promise(() => location.replace(address));

export const mayWrite = !document.body.matches(".read-only");
export const mayEdit = mayWrite && !document.body.matches(".archived");
export const mayReview = !document.body.matches(".no-reviews");
export const mayJudge = mayReview && !document.body.matches(".archived");
