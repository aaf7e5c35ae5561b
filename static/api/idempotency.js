/** Requests that start work, made safe to repeat when their response is lost. */

import { ApiError, api } from "./client.js";

const STORAGE_KEY = "agentui.unconfirmed";
// After this time, an identical request is treated as new and not as a retry.
const KEY_LIFETIME_MS = 10 * 60_000;

/** @typedef {{request: string, key: string, expires: number}} UnconfirmedRequest */

/** `crypto.randomUUID` needs a secure context, which a LAN address is not. */
export const createIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * Whether the server may have performed the request that failed with `error`.
 * @param {unknown} error
 */
export const isOutcomeUnknown = (error) =>
  !(error instanceof ApiError) || error.status === 0 || error.status >= 500;

/** @returns {UnconfirmedRequest[]} */
const loadUnconfirmed = () =>
  JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "[]").filter(
    (/** @type {UnconfirmedRequest} */ { expires }) => expires > Date.now(),
  );

/** @param {string} request @param {string | null} key Null removes the entry of `request`. */
function storeKey(request, key) {
  const entries = loadUnconfirmed().filter((entry) => entry.request !== request);
  if (key) entries.push({ request, key, expires: Date.now() + KEY_LIFETIME_MS });
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(entries));
}

/**
 * `api.post` for a button or dialog. Until a response arrives, the same request from this tab
 * carries the same `Idempotency-Key`, also after a reload. A draft keeps its own keys.
 * @param {string} path @param {unknown} [body]
 */
export async function postOnce(path, body) {
  const request = JSON.stringify([path, body]);
  const stored = loadUnconfirmed().find((entry) => entry.request === request);
  const key = stored?.key ?? createIdempotencyKey();
  storeKey(request, key);
  try {
    const response = await api.post(path, body, key);
    storeKey(request, null);
    return response;
  } catch (error) {
    if (!isOutcomeUnknown(error)) storeKey(request, null);
    throw error;
  }
}
