// Annotation queues page as orq.ai's API does, not as the other lists do.

import { get } from "../../lib/api.js";

export const QUEUES = "/v2/annotation-queues";
export const queueApi = (id) => `${QUEUES}/${id}`;

/** A page, in the shape that `pagedList` takes. */
export async function fetchPage(path, { cursor, ...query }, options) {
  const { data, has_more } = await get(path, { ...query, starting_after: cursor }, options);
  return { data, next_cursor: has_more ? data.at(-1)._id : null };
}

export async function allQueues() {
  const queues = [];
  let cursor;
  do {
    const page = await fetchPage(QUEUES, { cursor, limit: 200 });
    queues.push(...page.data);
    cursor = page.next_cursor;
  } while (cursor);
  return queues;
}

/** The definitions that a queue asks for, in its order. */
export function questionsOf({ human_review_ids: keys }, definitions) {
  return keys.length
    ? keys.flatMap((key) => definitions.filter((one) => one.key === key))
    : definitions;
}
