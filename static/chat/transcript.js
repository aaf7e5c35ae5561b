/** Converts a conversation's events to the rows of a chat. Pure. */

import { hasReport } from "./labels.js";

/** @import {Conversation} from "../state/conversations.js" */
/** @import {ToolResult} from "../api/schema.d.ts" */
/** @import {LogEvent} from "../state/types.js" */

/**
 * @typedef {object} Row
 * @property {string} key
 * @property {number} order
 * @property {LogEvent | null} event Null for a message that is streaming; `order` is its id.
 * @property {ToolResult | "cut short"} [result] For a tool call that is over.
 */

/** @param {Conversation} conversation @returns {Row[]} */
export function buildRows({ events, streams }) {
  /** @type {Map<string, Row>} */
  const rows = new Map();
  /** @type {Map<string, Row>} */
  const running = new Map();
  for (const event of events) {
    if (event.type === "tool_result") {
      const row = running.get(event.call);
      if (row) row.result = event;
      continue;
    }
    if (event.type === "turn" || (event.type === "task" && event.state === "interrupted")) {
      for (const row of running.values()) row.result ??= "cut short";
      running.clear();
    }
    if (!isShown(event)) continue;
    // The answers to a form are given to the agent as a message, which says the same.
    const answered =
      event.type === "message" && event.role === "user" && rows.get(String(event.id - 1));
    if (answered && answered.event?.type === "question") {
      if (answered.event.task === event.task && answered.event.answer) rows.delete(answered.key);
    }
    const order = event.type === "message" ? event.id : event.seq;
    const key = event.type === "task" ? `${event.id} ${event.ended}` : String(order);
    const row = { key, order, event };
    rows.set(key, row);
    if (event.type === "tool_call") running.set(event.call, row);
  }
  for (const id of streams.keys())
    rows.set(String(id), { key: String(id), order: id, event: null });
  return [...rows.values()].sort((a, b) => a.order - b.order);
}

/** Open questions stand by the composer, and a task that went well may have nothing to add. @param {LogEvent} event */
function isShown(event) {
  if (event.type === "question") return event.state !== "open";
  if (event.type !== "task") return true;
  if (event.state === "ok") return hasReport(event);
  return event.reason !== "withdrawn" && event.reason !== "steered";
}
