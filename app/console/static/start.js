// Wires the frame, then hands the page to its own module.

import { ApiError, post } from "./lib/api.js";
import { fill } from "./lib/dom.js";
import { given } from "./lib/place.js";
import { failure, toast } from "./lib/widgets.js";

// So an action need not catch a refusal unless it has something better to do with it.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof ApiError)) return;
  event.preventDefault();
  toast(event.reason.message, "bad");
});

document.getElementById("sign-out").onclick = async () => {
  await post("/sign-out");
  location.assign("/sign-in");
};

document.getElementById("theme").onclick = () => {
  const chosen = document.documentElement.dataset;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (chosen.theme || system) === "dark" ? "light" : "dark";
  chosen.theme = other === system ? "" : other;
  document.cookie = `feedline_theme=${chosen.theme}; path=/; max-age=31536000; samesite=lax`;
};

const root = document.getElementById("page");
if (root) {
  const { default: show } = await import(`./pages/${given.page}.js`);
  await show(root).catch((error) =>
    fill(
      root,
      failure(error, () => location.reload()),
    ),
  );
  root.ariaBusy = "false";
  performance.mark("ready");
}
