// Takes a file, dropped anywhere on the page or chosen, and stores it as an upload.

import { upload, url } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { P } from "../lib/place.js";
import { button, toast } from "../lib/widgets.js";

export function dropZone(onStored) {
  const chooser = h("input.unseen", { type: "file", onchange: () => take([...chooser.files]) });
  const zone = h(
    "label.empty.drop",
    icon("upload"),
    h("h2", "Drop a file here, or choose one"),
    h(
      "p",
      "CSV, TSV, JSON Lines, JSON, Parquet or Excel, with a column of queries " +
        "and one of passages. You see a sample first.",
    ),
    chooser,
  );
  const element = h("div.stack", zone);

  async function take(files) {
    chooser.value = "";
    if (files.length > 1)
      return toast("Drop one file at a time. `feedline import` takes many.", "warn");
    if (!files.length || !zone.isConnected) return;
    const stopper = new AbortController();
    const { card, onProgress } = progressCard(files[0], () => stopper.abort());
    fill(element, card);
    const warn = (event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    const sending = upload(url(`${P}/uploads`, { filename: files[0].name }), files[0], {
      onProgress,
      signal: stopper.signal,
    });
    try {
      onStored(await sending.finally(() => removeEventListener("beforeunload", warn)));
    } catch (error) {
      fill(element, zone);
      if (!stopper.signal.aborted) throw error;
    }
  }

  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop") take([...event.dataTransfer.files]);
    });
  }
  return element;
}

function progressCard(file, cancel) {
  const bar = h("progress", { max: file.size || 1, value: 0, "aria-label": "Upload" });
  const note = h("p.muted", "Uploading");
  const card = h(
    "section.card.stack",
    h("header.row", h("h2.text.grow", file.name), button("Cancel", cancel, "small")),
    bar,
    note,
  );
  function onProgress(sent) {
    bar.value = sent;
    fill(
      note,
      sent < file.size ? `Uploading: ${bytes(sent)} of ${bytes(file.size)}` : "Storing the file",
    );
  }
  return { card, onProgress };
}
