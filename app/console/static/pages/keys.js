import { post, remove } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { confirmDanger, dialog, field, input, secretField, select } from "../lib/forms.js";
import { pagedList } from "../lib/lists.js";
import { given } from "../lib/place.js";
import { badge, button, heading, table, time } from "../lib/widgets.js";

const KEYS = "/api/v1/keys";
const SCOPES = {
  review: ["Review", "Reads, annotates, works queues and reviews searches, under its own name."],
  feedback: ["Feedback", "For your app: sends spans, ratings and searches, and reads nothing."],
  read: ["Read", "Reads everything but keys and webhooks, and changes nothing."],
  write: ["Write", "Does everything, deleting and making keys included."],
};

const isOwn = (key) => String(key.id) === given.keyId;
const nameOf = (key) => key.name ?? `key ${key.id}`;

const COLUMNS = [
  [
    "Name",
    (key) => [
      h(key.name ? "strong.text" : "span.muted", nameOf(key)),
      " ",
      isOwn(key) && badge("You", "info"),
    ],
    "whole lead",
  ],
  ["Scope", (key) => SCOPES[key.scope][0]],
  ["Key", (key) => h("code", `${key.hint}…`)],
  ["Made", (key) => time(key.created_at), "slim"],
  ["Actions", actions, "actions"],
];

const list = pagedList({ path: KEYS, draw: (keys) => table(COLUMNS, keys) });

export default async function show(root) {
  await list.load();
  fill(
    root,
    heading(
      "Keys",
      "Give each reviewer a key with their name, and send them its sign-in link.",
      button([icon("plus"), "New key"], create, "primary"),
    ),
    list,
  );
}

function actions(key) {
  if (key.revoked_at) return badge("Revoked");
  const invite = async () => showSecrets(key, await linkField(key));
  const askToRevoke = () =>
    confirmDanger(
      `Revoke ${nameOf(key)}?`,
      isOwn(key)
        ? "You are signed in with this key, so you will be signed out."
        : "It stops working at once, in the console too. What it wrote stays.",
      "Revoke key",
      () => remove(`${KEYS}/${key.id}`).then(list.load),
    );
  return h(
    "div.row",
    key.scope !== "feedback" && button("Sign-in link", invite, "small"),
    button("Revoke", askToRevoke, "quiet small bad"),
  );
}

function create() {
  const name = input({ pattern: ".*\\S.*", maxlength: 256 });
  const scope = select(Object.entries(SCOPES).map(([value, [label]]) => [value, label]));
  const about = h("small");
  scope.onchange = () => {
    name.required = scope.value === "review";
    fill(about, SCOPES[scope.value][1]);
  };
  scope.onchange();

  async function submit() {
    const key = await post(KEYS, { name: name.value || null, scope: scope.value });
    // The key is shown even if no link can be made, since it cannot be read again.
    const link = key.scope !== "feedback" && (await linkField(key).catch(() => null));
    showSecrets(key, link, secretField("API key", key.key, "It cannot be shown again."));
    await list.load();
  }

  const content = [
    field("Name", name, "Annotations and reviews made with the key carry this name."),
    h("div.field", field("Scope", scope), about),
  ];
  dialog({ title: "New key", content, action: "Make key", submit });
}

async function linkField(key) {
  const { path } = await post(`${KEYS}/${key.id}/sign-in-links`);
  const hint = "It works once, within three days. Opening it yourself uses it up.";
  return secretField("Sign-in link", location.origin + path, hint);
}

const showSecrets = (key, ...content) => dialog({ title: `For ${nameOf(key)}`, content });
