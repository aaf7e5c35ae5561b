/** Formatting of numbers, times and states for display. */

/** @import {Usage} from "../api/schema.d.ts" */
/** @import {Status, Task} from "../state/types.js" */

/** `0.4s`, `12s`, `3m 05s`, `2h 10m`. @param {number} seconds */
export function formatDuration(seconds) {
  if (seconds < 9.95) return `${Math.max(0, seconds).toFixed(1)}s`;
  const wholeSeconds = Math.round(seconds);
  if (wholeSeconds < 60) return `${wholeSeconds}s`;
  const [count, majorUnit, minorUnit] =
    wholeSeconds < 3600 ? [wholeSeconds, "m", "s"] : [Math.floor(wholeSeconds / 60), "h", "m"];
  return `${Math.floor(count / 60)}${majorUnit} ${String(count % 60).padStart(2, "0")}${minorUnit}`;
}

const compactNumberFormat = new Intl.NumberFormat("en", { notation: "compact" });

/** `950`, `1.2k`, `48k`, `1.5M`. @param {number} count */
export const formatTokens = (count) => compactNumberFormat.format(count).replace("K", "k");

/** @param {Usage} usage */
export const sumTokens = (usage) =>
  usage.input + usage.output + usage.cache_read + usage.cache_write;

/** @param {number} dollars */
export const formatCost = (dollars) =>
  dollars > 0 && dollars < 0.01 ? "<$0.01" : `$${dollars.toFixed(2)}`;

// Constructing a formatter costs far more than using one.
const timeFormat = new Intl.DateTimeFormat([], { timeStyle: "short" });
const dateTimeFormat = new Intl.DateTimeFormat([], { timeStyle: "short", dateStyle: "medium" });

/** The time of day, with the date unless it is today. @param {number} timestamp Unix seconds. */
export function formatTime(timestamp) {
  const date = new Date(timestamp * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return (isToday ? timeFormat : dateTimeFormat).format(date);
}

const listFormat = new Intl.ListFormat("en");

/** `API`, `API and UI`, without duplicates. @param {Iterable<string>} names */
export const formatList = (names) => listFormat.format(new Set(names));

/** `1 agent`, `3 agents`. @param {number} count @param {string} noun */
export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @type {Record<Status, string>} */
export const STATUS_LABELS = {
  idle: "Idle",
  queued: "Queued",
  running: "Running",
  waiting: "Waiting",
  "needs-you": "Needs you",
  ok: "Done",
  error: "Error",
  stopped: "Stopped",
};

/**
 * Returns the status whose icon and colour represent the task's state.
 * @param {Pick<Task, "state">} task
 * @returns {Status}
 */
export function getTaskStatus({ state }) {
  if (state === "cancelled" || state === "interrupted" || state === "skipped") return "stopped";
  return state === "rejected" ? "error" : state;
}
