/** The pure reducer of the conversations that open chats have loaded. */

/** @import {Delta, Span, TagSeen} from "../api/schema.d.ts" */
/** @import {Action, LogEvent} from "./types.js" */

/**
 * Streaming text is a linked list from the newest chunk backwards, so appending copies nothing.
 * @typedef {{text: string, end: number, previous: TextChunk | null}} TextChunk `end` is the length
 *   so far.
 * @typedef {{role: "assistant" | "thinking", lastChunk: TextChunk | null, spans: Span[]}}
 *   MessageStream
 * @typedef {object} Conversation The part of a conversation that one chat has loaded.
 * @property {string} id
 * @property {number} seq
 * @property {number | null} before The cursor of the page before `events`.
 * @property {number | null} after The cursor of the next page. Live events apply only if null.
 * @property {LogEvent[]} events Stored events, excluding messages still streaming.
 * @property {ReadonlyMap<number, MessageStream>} streams By message id.
 * @typedef {ReadonlyMap<number, Conversation>} Conversations By view.
 */

const RETAINED_EVENT_TYPES = [
  "message",
  "tool_call",
  "tool_result",
  "retry",
  "notice",
  "turn",
  "question",
];

/** @param {Conversations} conversations @param {Action} action @returns {Conversations} */
export function reduceConversations(conversations, action) {
  if ("view" in action) {
    const updated = new Map(conversations);
    const next = withPage(conversations.get(action.view), action);
    if (next) updated.set(action.view, next);
    else updated.delete(action.view);
    return updated;
  }
  if (!("at" in action)) return conversations;
  let updated = conversations;
  for (const [view, conversation] of conversations) {
    if (
      conversation.id === action.conversation &&
      conversation.after === null &&
      action.seq > conversation.seq
    ) {
      updated = new Map(updated).set(view, withEvent(conversation, action));
    }
  }
  return updated;
}

/**
 * @param {Conversation | undefined} conversation @param {Extract<Action, {view: number}>} page
 * @returns {Conversation | undefined}
 */
function withPage(conversation, page) {
  if (page.type === "conversation-loaded") {
    const { id, seq, before, after, events } = page;
    const empty = { id, seq, before, after, events: [], streams: new Map() };
    return { ...events.reduce(withEvent, empty), seq };
  }
  if (!conversation || page.type === "conversation-closed") return undefined;
  if (page.type === "conversation-extended") {
    return {
      ...conversation,
      before: page.before,
      events: [...page.events, ...conversation.events],
    };
  }
  const continued = page.events.reduce(withEvent, {
    ...conversation,
    events: [...conversation.events],
  });
  return { ...continued, seq: page.seq, after: page.after };
}

/** @param {Conversation} conversation @param {LogEvent} event @returns {Conversation} */
function withEvent(conversation, event) {
  const next = { ...conversation, seq: event.seq };
  if (event.type === "delta" || event.type === "tag") {
    const stream = appendToStream(conversation.streams.get(event.message), event);
    return { ...next, streams: new Map(conversation.streams).set(event.message, stream) };
  }
  if (event.type === "message" || event.type === "withdrawn") {
    const streams = new Map(conversation.streams);
    streams.delete(event.type === "message" ? event.id : event.message);
    next.streams = streams;
  }
  const isTaskEnded =
    event.type === "task" && !["queued", "running", "waiting"].includes(event.state);
  if (isTaskEnded || RETAINED_EVENT_TYPES.includes(event.type))
    next.events = [...conversation.events, event];
  return next;
}

/**
 * @param {MessageStream | undefined} stream
 * @param {Delta | TagSeen} event
 * @returns {MessageStream}
 */
function appendToStream(stream, event) {
  const { role = "assistant", lastChunk = null, spans = [] } = stream ?? {};
  if (event.type === "tag") {
    const otherSpans = spans.filter((span) => span.start !== event.span.start);
    return {
      role,
      lastChunk: lastChunk,
      spans: [...otherSpans, event.span].sort((a, b) => a.start - b.start),
    };
  }
  const end = (lastChunk?.end ?? 0) + event.text.length;
  return { role: event.role, lastChunk: { text: event.text, end, previous: lastChunk }, spans };
}

/** @param {TextChunk | null} lastChunk @param {number} offset The number of characters to skip. */
export function getTextAfter(lastChunk, offset) {
  let text = "";
  for (let chunk = lastChunk; chunk && chunk.end > offset; chunk = chunk.previous) {
    text = chunk.text.slice(Math.max(0, offset - (chunk.end - chunk.text.length))) + text;
  }
  return text;
}
