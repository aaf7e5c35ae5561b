// What the user has written and not yet sent. It outlives the window and the page.

import { createIdempotencyKey, isOutcomeUnknown } from "../api/idempotency.js";

/** @import {Attachment} from "../api/schema.d.ts" */
/** @typedef {{text: string, attachments: Attachment[]}} Draft */
/** @typedef {Draft & {key: string}} OutgoingMessage A message with its idempotency key. */
/** @typedef {Draft & {unconfirmed?: OutgoingMessage[]}} SavedDraft With its parts that got no response. */

/** @param {string} path The agent's. */
const getStorageKey = (path) => `agentui.draft ${path}`;

/** @param {string} path @returns {SavedDraft} */
export const loadDraft = (path) =>
  JSON.parse(localStorage.getItem(getStorageKey(path)) ?? "null") ?? { text: "", attachments: [] };

/** Returns false if `draft` exceeds the storage quota. @param {string} path @param {SavedDraft} draft */
export function saveDraft(path, draft) {
  localStorage.removeItem(getStorageKey(path));
  try {
    if (!isDraftEmpty(draft)) localStorage.setItem(getStorageKey(path), JSON.stringify(draft));
    return true;
  } catch {
    return false;
  }
}

/** @param {Draft} draft */
export const isDraftEmpty = ({ text, attachments }) => !text.trim() && !attachments.length;

/** @param {Draft[]} drafts @returns {Draft} */
export const joinDrafts = (drafts) => ({
  text: drafts
    .map((draft) => draft.text)
    .filter(Boolean)
    .join("\n\n"),
  attachments: drafts.flatMap((draft) => draft.attachments),
});

/**
 * The messages to send for `draft`. Each unconfirmed message that it still holds unedited is sent
 * by itself, with its key. The text around them becomes new messages.
 * @param {Draft} draft @param {OutgoingMessage[]} unconfirmed @returns {OutgoingMessage[]}
 */
export function splitDraft(draft, unconfirmed) {
  for (const message of unconfirmed) {
    const paths = new Set(message.attachments.map(({ path }) => path));
    const attachments = draft.attachments.filter(({ path }) => !paths.has(path));
    const index = message.text ? `\n\n${draft.text}\n\n`.indexOf(`\n\n${message.text}\n\n`) : 0;
    if (index < 0 || draft.attachments.length - attachments.length < paths.size) continue;
    const others = unconfirmed.filter((other) => other !== message);
    const before = draft.text.slice(0, Math.max(0, index - 2));
    const after = draft.text.slice(message.text ? index + message.text.length + 2 : 0);
    const earlier = splitDraft({ text: before, attachments: [] }, others);
    const remaining = others.filter((other) => !earlier.includes(other));
    return [...earlier, message, ...splitDraft({ text: after, attachments }, remaining)];
  }
  const { text, attachments } = draft;
  return isDraftEmpty(draft) ? [] : [{ text, attachments, key: createIdempotencyKey() }];
}

/** Why a message is back in its text box. @param {unknown} error */
export function describeSendFailure(error) {
  const { message } = /** @type {Error} */ (error);
  return isOutcomeUnknown(error)
    ? `Not confirmed. ${message} Send it again unchanged: it runs at most once.`
    : `Not sent. ${message}`;
}
