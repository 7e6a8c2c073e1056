import { fill } from "../lib/dom.js";
import { pagedList } from "../lib/lists.js";
import { heading } from "../lib/widgets.js";
import { noSpans, spanTable } from "../parts/span-list.js";

export default async function show(root) {
  const list = pagedList({
    path: "/api/v1/logs",
    draw: (logs) => spanTable(logs, (log) => `/logs/${log.id}`),
    none: () =>
      noSpans(
        "logs",
        "No logs yet",
        "Every span of the kind “deployment” has a log. Send one:",
        "deployment",
      ),
  });
  await list.load();
  fill(
    root,
    heading("Logs", "Calls to your deployments. A log shows the annotations of its span."),
    list,
  );
}
