/**
 * The event stream that all tabs share. A browser allows six connections to a host, so the leader
 * (the tab that holds a Web Lock) reads the stream and broadcasts it to the others.
 */

import { ApiError, readEvents, sendRequest } from "./client.js";

/** @import {ConnectionState, LogEvent} from "../state/types.js" */
/**
 * @typedef {{events: (LogEvent | {type: "reset"})[]} | {connection: ConnectionState}} StreamUpdate
 */

const IDLE_TIMEOUT_MS = 40_000; // two missed heartbeats
const RETRY_DELAYS_MS = [250, 500, 1000, 2000, 4000];

const channel = new BroadcastChannel("agentui.stream");
let retryNow = () => {};

/** Makes the leader tab retry the connection immediately. */
export function reconnect() {
  retryNow();
  channel.postMessage("hello");
}

/**
 * Calls `onUpdate` for the lifetime of the page. Whenever events may have been missed, it first
 * receives a connection state other than `live`, or a `reset` event.
 * @param {(update: StreamUpdate) => void} onUpdate
 */
export function openEventStream(onUpdate) {
  /** @type {number | undefined} */
  let seq;
  /** @type {ConnectionState | undefined} Set only in the leader tab. */
  let connection;

  /** @param {StreamUpdate} update */
  function handleUpdate(update) {
    if ("events" in update) {
      for (const event of update.events) seq = event.type === "reset" ? undefined : event.seq;
    } else if (update.connection !== "live") {
      seq = undefined; // the next server may have a different event log
    }
    onUpdate(update);
  }

  /** @param {StreamUpdate} update */
  function publishUpdate(update) {
    if ("connection" in update) connection = update.connection;
    channel.postMessage(update);
    handleUpdate(update);
  }

  async function readStream() {
    const controller = new AbortController();
    let idleTimer = setTimeout(() => controller.abort(), IDLE_TIMEOUT_MS);
    const query = seq === undefined ? "" : `?after=${seq}`;
    const response = await sendRequest(`/api/events${query}`, { signal: controller.signal });
    if (!query) publishUpdate({ events: [{ type: "reset" }] });
    publishUpdate({ connection: "live" });
    for await (const events of readEvents(response)) {
      clearTimeout(idleTimer);
      idleTimer = setTimeout(() => controller.abort(), IDLE_TIMEOUT_MS);
      if (events.length) publishUpdate({ events });
    }
  }

  async function runLeader() {
    for (let failureCount = 0; ; failureCount++) {
      // Set before the request: a new token may arrive while the old one is being rejected.
      const retryRequested = new Promise((resolve) => {
        retryNow = () => resolve(null);
      });
      const error = await readStream().catch((cause) => cause);
      if (connection === "live") failureCount = 0;
      const isUnauthorized = error instanceof ApiError && error.status === 401;
      publishUpdate({ connection: isUnauthorized ? "signed-out" : "lost" });
      if (!isUnauthorized)
        setTimeout(retryNow, RETRY_DELAYS_MS[failureCount] ?? RETRY_DELAYS_MS.at(-1));
      await retryRequested;
    }
  }

  channel.onmessage = ({ data }) => {
    if (data !== "hello") handleUpdate(data);
    else if (connection === "live") channel.postMessage({ connection });
    else retryNow();
  };
  channel.postMessage("hello");
  addEventListener("online", reconnect);
  addEventListener("focus", reconnect); // a hidden leader's timers are throttled

  // Plain HTTP outside loopback has no Web Locks, so each tab opens its own stream.
  if (navigator.locks) {
    navigator.locks.request("agentui.stream", runLeader);
  } else {
    channel.onmessage = null;
    runLeader();
  }
}
