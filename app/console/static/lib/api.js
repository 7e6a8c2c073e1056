// The public API, called with the session cookie.

export class ApiError extends Error {
  constructor(status, { error, message, details = [], cause, fixes }) {
    super(message);
    Object.assign(this, { status, code: error, details, cause, fixes });
  }
}

const UNREACHABLE = {
  error: "unreachable",
  message: "Feedline cannot be reached. Check that it is running, then try again.",
};
const CSRF = { "X-CSRF-Token": document.body.dataset.csrf ?? "" };

export const get = (path, query, options) => send("GET", path, { query, ...options });
export const post = (path, body, options) => send("POST", path, { body, ...options });
export const put = (path, body) => send("PUT", path, { body });
export const patch = (path, body) => send("PATCH", path, { body });
export const remove = (path, body, options) => send("DELETE", path, { body, ...options });

/** For a thing that may have been deleted: then it gives null. */
export const find = (path, options) =>
  send("GET", path, options).catch((error) =>
    error.status === 404 ? null : Promise.reject(error),
  );

/** All of a list that is short by nature, such as the definitions, from all of its pages. */
export async function everything(path, query) {
  const entries = [];
  let cursor;
  do {
    const page = await get(path, { ...query, cursor, limit: 100 });
    entries.push(...page.data);
    cursor = page.next_cursor;
  } while (cursor);
  return entries;
}

/** A list repeats its parameter, and an empty value is left out. */
export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const search = new URLSearchParams(
    given.flatMap(([name, value]) => [value].flat().map((one) => [name, one])),
  );
  return search.size ? `${path}?${search}` : path;
}

/** The browser would show a refused download only as "failed", so this asks first. */
export async function download(path) {
  await send("HEAD", path).catch(() => send("GET", path));
  Object.assign(document.createElement("a"), { href: path, download: "" }).click();
}

/** Through XMLHttpRequest, since `fetch` does not tell how much it has sent. */
export async function upload(path, file, { onProgress, signal }) {
  const request = new XMLHttpRequest();
  request.open("POST", path);
  request.setRequestHeader("Content-Type", "application/octet-stream");
  Object.entries(CSRF).forEach((header) => request.setRequestHeader(...header));
  request.upload.onprogress = (event) => onProgress(event.loaded);
  signal.onabort = () => request.abort();
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });
  signal.throwIfAborted();
  return outcome(request.status, request.responseText);
}

async function send(method, path, { query, body, headers, signal } = {}) {
  const request = {
    method,
    signal,
    headers: { "Content-Type": "application/json", ...CSRF, ...headers },
    body: body == null ? undefined : JSON.stringify(body),
    cache: "no-store",
  };
  const answer = await fetch(url(path, query), request)
    .then(async (response) => [response.status, await response.text()])
    .catch(() => [0, ""]);
  signal?.throwIfAborted();
  return outcome(...answer);
}

function outcome(status, text) {
  if (status >= 200 && status < 300) return text ? JSON.parse(text) : null;
  if (status === 401 && location.pathname !== "/sign-in") {
    location.assign(url("/sign-in", { next: location.pathname + location.search }));
  }
  if (text.startsWith('{"error"')) throw new ApiError(status, JSON.parse(text));
  const message = `The server, or a proxy before it, answered with status ${status}.`;
  throw new ApiError(status, status ? { error: "bad_answer", message } : UNREACHABLE);
}
