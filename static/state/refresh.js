/** Reloading for views whose data is not in the store. */

import { getState, onEvent, onStreamGap } from "./store.js";

const MIN_INTERVAL_MS = 200;

/**
 * Returns a function that runs `callback`. Calls made while it runs are merged into one more run.
 * @param {() => Promise<unknown>} callback @param {AbortSignal} signal
 */
export function coalesceCalls(callback, signal) {
  let isRunning = false;
  let isRequested = false;
  return async () => {
    isRequested = true;
    if (isRunning) return;
    isRunning = true;
    while (isRequested && !signal.aborted) {
      isRequested = false;
      await callback().catch(reportError);
      await new Promise((resolve) => setTimeout(resolve, MIN_INTERVAL_MS));
    }
    isRunning = false;
  };
}

/**
 * Calls `load` now, after each event for which `shouldReload` is true, and after a stream gap.
 * Returns a function that reloads immediately.
 * @param {() => Promise<unknown>} load
 * @param {(event: import("./types.js").LogEvent) => boolean} shouldReload
 * @param {AbortSignal} signal
 */
export function reloadOnEvents(load, shouldReload, signal) {
  const reload = coalesceCalls(async () => getState().connection === "live" && load(), signal);
  onEvent((event) => shouldReload(event) && reload(), signal);
  onStreamGap(reload, signal);
  reload();
  return reload;
}

/** @param {number} seconds @param {() => void} callback @param {AbortSignal} signal */
export function startInterval(seconds, callback, signal) {
  const timer = setInterval(callback, seconds * 1000);
  signal.addEventListener("abort", () => clearInterval(timer));
}
