/**
 * Which directories have changed on disk. As with events, one tab reads one stream for them all.
 * A hidden tab watches nothing, and catches up when it is shown.
 */

import { readEvents, sendRequest } from "../api/client.js";
import { onStreamGap } from "../state/store.js";

/** @typedef {{tab: string, wants: string[]} | {changed: string[]} | {call: true}} ChannelMessage */

const MAX_DIRECTORIES = 256;
const MAX_QUERY_LENGTH = 30_000;
const RETRY_MS = 2000;

const tab = String(Math.random());
const channel = navigator.locks && new BroadcastChannel("agentui.folders");
/** @type {Set<{directories: string[], changed: (directory: string) => void}>} */
const watchers = new Set();
/** @type {Leader | undefined} */
let leader;

/** Returns a function that sets the directories to watch. @param {(directory: string) => void} changed @param {AbortSignal} signal */
export function watchDirectories(changed, signal) {
  const watcher = { directories: /** @type {string[]} */ ([]), changed };
  watchers.add(watcher);
  signal.addEventListener("abort", () => watchers.delete(watcher) && publishSubscriptions());
  return (/** @type {string[]} */ directories) => {
    if (directories.join("\0") === watcher.directories.join("\0")) return;
    watcher.directories = directories;
    publishSubscriptions();
  };
}

const getWatchedDirectories = () =>
  document.hidden ? [] : [...watchers].flatMap(({ directories }) => directories);
const publishSubscriptions = () => broadcast({ tab, wants: getWatchedDirectories() });

/** @param {ChannelMessage} message */
function broadcast(message) {
  channel?.postMessage(message);
  handleMessage(message);
}

/** @param {ChannelMessage} message */
function handleMessage(message) {
  if ("call" in message) publishSubscriptions();
  else if ("wants" in message) leader?.setSubscriptions(message.tab, message.wants);
  else if (!document.hidden) {
    for (const { directories, changed } of watchers) {
      for (const directory of message.changed)
        if (directories.includes(directory)) changed(directory);
    }
  }
}

class Leader {
  /** @type {Map<string, string[]>} By tab. */
  #subscriptions = new Map();
  #query = "";
  /** @type {string[]} */
  #watchedDirectories = [];
  #activeStream = new AbortController();
  #pendingStream = new AbortController();
  #timer = 0;

  /** @param {string} tabId @param {string[]} directories */
  setSubscriptions(tabId, directories) {
    this.#subscriptions.set(tabId, directories);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#openStream(), 30);
  }

  /** Clears all subscriptions, since a tab may have crashed while watching a directory that has left the workspace. */
  restart() {
    this.#subscriptions.clear();
    this.#query = "";
    broadcast({ call: true });
  }

  async #openStream() {
    const requested = [...new Set([...this.#subscriptions.values()].flat())].sort(
      (a, b) => a.length - b.length,
    );
    const query = new URLSearchParams();
    for (const directory of requested.slice(0, MAX_DIRECTORIES)) {
      if (String(query).length < MAX_QUERY_LENGTH) query.append("path", directory);
    }
    if (String(query) === this.#query) return;
    this.#query = String(query);
    if (this.#pendingStream !== this.#activeStream) this.#pendingStream.abort();
    const stream = new AbortController();
    this.#pendingStream = stream;
    if (!requested.length) return this.#switchTo(stream, []);
    await this.#readStream(query, stream).catch(() => {});
    if (stream !== this.#pendingStream) return;
    this.#switchTo(new AbortController(), []);
    broadcast({ changed: requested });
    setTimeout(() => this.restart(), RETRY_MS);
  }

  /** @param {URLSearchParams} query @param {AbortController} stream */
  async #readStream(query, stream) {
    const response = await sendRequest(`/api/files/changes?${query}`, { signal: stream.signal });
    for await (const frames of readEvents(response)) {
      if (this.#activeStream !== stream) this.#switchTo(stream, query.getAll("path"));
      for (const frame of frames) broadcast({ changed: frame.folders });
    }
  }

  /** The old stream ends only now, so just the new directories can have changed unseen. @param {AbortController} stream @param {string[]} directories */
  #switchTo(stream, directories) {
    this.#activeStream.abort();
    this.#activeStream = stream;
    broadcast({
      changed: directories.filter((directory) => !this.#watchedDirectories.includes(directory)),
    });
    this.#watchedDirectories = directories;
  }
}

function becomeLeader() {
  leader = new Leader();
  leader.restart();
  return new Promise(() => {});
}

if (channel) {
  channel.onmessage = ({ data }) => handleMessage(data);
  navigator.locks.request("agentui.folders", becomeLeader);
} else {
  becomeLeader();
}
addEventListener("pagehide", () => broadcast({ tab, wants: [] }));
const refreshAll = () => handleMessage({ changed: getWatchedDirectories() });
onStreamGap(refreshAll);
document.addEventListener("visibilitychange", () => {
  publishSubscriptions();
  refreshAll();
});
