import { noSpans, showSpans } from "../parts/span-list.js";

const ADVICE = "Every span of the kind “deployment” has a log. Send one:";

export default (root) =>
  showSpans(root, {
    title: "Logs",
    about: "Calls to your deployments. A log shows the annotations of its span.",
    path: "/api/v1/logs",
    kind: "deployment",
    pageOf: (log) => `/logs/${log.id}`,
    none: () => noSpans("logs", "No logs yet", ADVICE, "deployment"),
  });
