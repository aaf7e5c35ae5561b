/** Holds the state, updates it from events and snapshots, and notifies subscribers. */

import { initialState, reduce } from "./reducer.js";

/** @import {Action, LogEvent, Snapshot, State} from "./types.js" */

let state = initialState;
let isFlushScheduled = false;
/** @type {Set<() => void>} */
const watchers = new Set();
/** @type {Set<(event: LogEvent) => void>} */
const eventListeners = new Set();
/** @type {Set<() => void>} */
const gapListeners = new Set();

export const getState = () => state;

/** @param {Action} action */
export function dispatch(action) {
  const previousState = state;
  state = reduce(state, action);
  if (state === previousState || isFlushScheduled) return;
  isFlushScheduled = true;
  if (document.hidden)
    setTimeout(notifyWatchers); // a hidden tab gets no animation frames
  else requestAnimationFrame(notifyWatchers);
}

function notifyWatchers() {
  isFlushScheduled = false;
  invokeCallbacks(watchers, undefined);
}
document.addEventListener("visibilitychange", notifyWatchers);

/**
 * A callback that throws does not prevent the others from running.
 * @template T
 * @param {Set<(value: T) => void>} callbacks
 * @param {T} value
 */
function invokeCallbacks(callbacks, value) {
  for (const callback of callbacks) {
    try {
      callback(value);
    } catch (error) {
      reportError(error);
    }
  }
}

/** @template T @param {Set<T>} callbacks @param {T} callback @param {AbortSignal} [signal] */
function addCallback(callbacks, callback, signal) {
  if (signal?.aborted) return;
  callbacks.add(callback);
  signal?.addEventListener("abort", () => callbacks.delete(callback));
}

/** @param {unknown} a @param {unknown} b */
const isShallowEqual = (a, b) =>
  a === b ||
  (Array.isArray(a) &&
    Array.isArray(b) &&
    a.length === b.length &&
    a.every((item, index) => item === b[index]));

/**
 * Calls `render` now, and then at most once a frame when the result of `select` has changed. Values
 * are compared by identity, and arrays item by item, so `select` may build an array.
 * @template T
 * @param {(state: State) => T} select
 * @param {(value: T) => void} render
 * @param {AbortSignal} [signal] Unsubscribes.
 */
export function watchState(select, render, signal) {
  let previousValue = select(state);
  const renderIfChanged = () => {
    const value = select(state);
    if (isShallowEqual(value, previousValue)) return;
    previousValue = value;
    render(value);
  };
  addCallback(watchers, renderIfChanged, signal);
  render(previousValue);
}

/**
 * Calls `listener` once for each live event, after the reducer. For side effects.
 * @param {(event: LogEvent) => void} listener @param {AbortSignal} [signal]
 */
export const onEvent = (listener, signal) => addCallback(eventListeners, listener, signal);

/**
 * Calls `listener` when events may have been missed: the connection state changed, or the stream
 * was reset.
 * @param {() => void} listener @param {AbortSignal} [signal]
 */
export const onStreamGap = (listener, signal) => addCallback(gapListeners, listener, signal);

/**
 * Dispatches the action that `load` returns, then replays the events that arrived during the
 * request and are newer than its `seq`. Without a `seq`, all of them are replayed.
 * @param {() => Promise<Snapshot>} load @param {AbortSignal} [signal]
 */
export async function loadSnapshot(load, signal) {
  /** @type {LogEvent[]} */
  const bufferedEvents = [];
  /** @param {LogEvent} event */
  const bufferEvent = (event) => void bufferedEvents.push(event);
  eventListeners.add(bufferEvent);
  const snapshot = await load().finally(() => eventListeners.delete(bufferEvent));
  if (signal?.aborted) return;
  dispatch(snapshot);
  const snapshotSeq = "seq" in snapshot ? snapshot.seq : 0;
  for (const event of bufferedEvents) if (event.seq > snapshotSeq) dispatch(event);
}

/**
 * Calls `loadSnapshot` as soon as the stream is live, and again whenever events may have been
 * missed. Returns a function that reloads the snapshot immediately.
 * @param {() => Promise<Snapshot>} load
 * @param {AbortSignal} [signal] Stops the synchronization.
 * @param {(error: Error) => void} [onError]
 */
export function syncSnapshot(load, signal, onError = reportError) {
  let controller = new AbortController();
  function reload() {
    controller.abort();
    if (state.connection !== "live") return;
    controller = new AbortController();
    const loadSignal = AbortSignal.any(signal ? [signal, controller.signal] : [controller.signal]);
    loadSnapshot(load, loadSignal).catch((error) => loadSignal.aborted || onError(error));
  }
  addCallback(gapListeners, reload, signal);
  reload();
  return reload;
}

/**
 * Applies an update from the event stream.
 * @param {import("../api/event-stream.js").StreamUpdate} update
 */
export function handleStreamUpdate(update) {
  if ("connection" in update) {
    if (update.connection === state.connection) return;
    dispatch({ type: "connection", connection: update.connection });
    invokeCallbacks(gapListeners, undefined);
    return;
  }
  for (const event of update.events) {
    if (event.type === "reset") {
      invokeCallbacks(gapListeners, undefined);
    } else {
      dispatch(event);
      invokeCallbacks(eventListeners, event);
    }
  }
}
