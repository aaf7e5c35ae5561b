/** Requests that any module can send to the shell without importing it. */

/**
 * A window contains one element, whose tag is `kind`. With a `project` attribute it belongs to that
 * project's tab. Opening a window that is already open brings it to the front.
 * @typedef {{kind: string, attributes: Record<string, string>}} WindowContent
 * @typedef {{window: WindowContent, project: string, toast: {text: string, tone: "info" |
 *   "error"}}} Intents
 */

const bus = new EventTarget();

/** @template {keyof Intents} K @param {K} name @param {Intents[K]} detail */
const emitIntent = (name, detail) => void bus.dispatchEvent(new CustomEvent(name, { detail }));

/**
 * Registers the shell's handler for the intent `name`.
 * @template {keyof Intents} K
 * @param {K} name @param {(detail: Intents[K]) => void} handler @param {AbortSignal} [signal]
 */
export function onIntent(name, handler, signal) {
  bus.addEventListener(name, (event) => handler(/** @type {CustomEvent} */ (event).detail), {
    signal,
  });
}

/**
 * Opens a window, and calls `focus()` on its element.
 * @param {string} kind @param {Record<string, string>} attributes
 */
export const openWindow = (kind, attributes) => emitIntent("window", { kind, attributes });

/** @param {string} project @param {string} agent */
export const openChat = (project, agent) => openWindow("agent-chat", { project, agent });

/** Selects the project's tab. @param {string} slug */
export const showProject = (slug) => emitIntent("project", slug);

/** @param {string} path Absolute. */
export const openFile = (path) => openWindow("file-viewer", { path });

/** @param {string} project @param {string} run */
export const openTimeline = (project, run) => openWindow("run-timeline", { project, run });

/** @param {string} text */
export const showToast = (text) => emitIntent("toast", { text, tone: "info" });

/** For `.catch(showErrorToast)`. @param {unknown} error */
export const showErrorToast = (error) =>
  emitIntent("toast", {
    text: error instanceof Error ? error.message : String(error),
    tone: "error",
  });
