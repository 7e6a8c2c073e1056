import { spanPage } from "../lib/place.js";
import { noSpans, showSpans } from "../parts/span-list.js";

const ADVICE = `Point an OpenTelemetry exporter at ${location.origin}/v1/traces, or send a span:`;

export default (root) =>
  showSpans(root, {
    title: "Traces",
    about: "The spans of your model calls and retrievals, newest first. Open one to annotate it.",
    path: "/api/v1/spans",
    pageOf: spanPage,
    none: () => noSpans("traces", "No spans yet", ADVICE, "chat_completion"),
  });
