import { post } from "./lib/api.js";
import { fill } from "./lib/dom.js";
import { prose } from "./lib/widgets.js";

const problem = document.querySelector("[role=alert]");

/** Only ever to a page of this site, whatever `next` says. */
function enter() {
  const next = URL.parse(new URLSearchParams(location.search).get("next") ?? "/", location.origin);
  location.replace(
    next?.origin === location.origin && next.protocol === location.protocol ? next : "/",
  );
}

async function signIn(credentials) {
  try {
    await post("/sign-in", credentials);
    enter();
  } catch (error) {
    if (credentials.link && "signedIn" in document.body.dataset) return enter();
    fill(problem, prose(error.message)).hidden = false;
  }
}

function followLink() {
  const link = location.hash.slice(1);
  if (!link) return;
  history.replaceState(null, "", location.pathname + location.search);
  signIn({ link });
}

document.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  signIn({ key: document.getElementById("key").value });
};
addEventListener("hashchange", followLink);
followLink();
