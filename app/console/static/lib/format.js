// Numbers, times and texts as people read them.

const DIGITS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const RELATIVE = new Intl.RelativeTimeFormat("en");

export const number = (value) => DIGITS.format(value);
export const count = (amount, one, many = `${one}s`) =>
  `${number(amount)} ${amount === 1 ? one : many}`;
export const percent = (fraction) => `${Number((fraction * 100).toFixed(fraction < 0.1 ? 1 : 0))}%`;
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return `${Number((size / 1000 ** power).toFixed(1))} ${["bytes", "kB", "MB", "GB"][power]}`;
}

export function duration(seconds) {
  if (seconds < 59.5) return `${Number(seconds.toFixed(seconds < 1 ? 2 : 0))} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const secondsBetween = (start, end) => (new Date(end) - new Date(start)) / 1000;

export function ago(instant) {
  const minutes = Math.floor(secondsBetween(instant, Date.now()) / 60);
  if (minutes < 1) return "just now";
  if (minutes < 60) return RELATIVE.format(-minutes, "minute");
  if (minutes < 24 * 60) return RELATIVE.format(-Math.floor(minutes / 60), "hour");
  return new Date(instant).toLocaleDateString("en", { dateStyle: "medium" });
}

/** A text may be 262,144 characters long; laying out a page of those would take seconds. */
export const clip = (text, length = 400) =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

export function valueText(value) {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return Array.isArray(value) ? value.join(", ") : String(value);
}
