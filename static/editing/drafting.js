/** Following the task in which a parent writes a new agent's files as `<artifact>` tags. */

import { api } from "../api/client.js";
import { isUnfinished } from "../state/reducer.js";
import { getState, onEvent, onStreamGap } from "../state/store.js";

/** @import {Span, TaskTree} from "../api/schema.d.ts" */
/** @import {LogEvent, Task} from "../state/types.js" */
/**
 * @typedef {Map<string, {text: string, whole: boolean}>} DraftedFiles By path.
 */

/** @param {string} text */
const normalizeText = (text) => `${text.replace(/^\s*\n/, "").trimEnd()}\n`;

export class DraftTracker {
  /** @type {Task | undefined} */
  task;
  /** @type {LogEvent[]} Events received before the task is known. */
  #bufferedEvents = [];
  /** @type {Map<number, {points: string[], spans: Map<number, Span>}>} */
  #messages = new Map();
  /** @type {TaskTree["artifacts"]} */
  #finalArtifacts = [];
  /** After a gap in the stream, offsets no longer fit the text that we have. */
  #hasStreamGap = false;
  #controller = new AbortController();
  #onChange;

  /** Construct it before requesting the draft. @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    const { signal } = this.#controller;
    onEvent(
      (event) => (this.task ? this.#handleEvent(event) : this.#bufferedEvents.push(event)),
      signal,
    );
    onStreamGap(() => {
      this.#hasStreamGap = true;
      if (this.task && getState().connection === "live") this.#reload();
    }, signal);
  }

  get isActive() {
    return this.task !== undefined && !this.#controller.signal.aborted;
  }

  /** @param {Task} task */
  trackTask(task) {
    this.task = task;
    for (const event of this.#bufferedEvents.splice(0)) this.#handleEvent(event);
    if (this.#hasStreamGap || !isUnfinished(task)) this.#reload();
  }

  /** Stops the parent, if it is still writing. What it has finished is kept. */
  async stop() {
    if (this.task && this.isActive)
      this.#applyTask(await api.post(`/api/tasks/${this.task.id}/stop`));
    this.#controller.abort();
  }

  /** @returns {DraftedFiles} */
  get files() {
    /** @type {DraftedFiles} */
    const written = new Map();
    /** @param {string} path @param {string} text @param {boolean} isComplete */
    const addFile = (path, text, isComplete) => {
      if (isComplete && !text.trim()) return;
      written.set(path.replace(/^\.\//, ""), { text: normalizeText(text), whole: isComplete });
    };
    for (const { points, spans } of this.#messages.values()) {
      for (const { name, attributes, body_start, body_end, end } of spans.values()) {
        const isComplete = body_end !== null && end !== body_end;
        if (name !== "artifact" || !attributes.path || !(isComplete || this.isActive)) continue;
        const text = points.slice(body_start, body_end ?? undefined).join("");
        addFile(attributes.path, isComplete ? text : text.replace(/<\/?[a-z]*$/, ""), isComplete);
      }
    }
    for (const { path, content } of this.#finalArtifacts) addFile(path, content, true);
    return written;
  }

  /** @param {number} id */
  #getOrCreateMessage(id) {
    const message = this.#messages.get(id) ?? {
      points: /** @type {string[]} */ ([]),
      spans: new Map(),
    };
    this.#messages.set(id, message);
    return message;
  }

  /** @param {LogEvent} event */
  #handleEvent(event) {
    if ((event.type === "task" ? event.id : event.task) !== this.task?.id) return;
    if (event.type === "delta" && event.role === "assistant" && !this.#hasStreamGap) {
      const { points } = this.#getOrCreateMessage(event.message);
      for (const codePoint of event.text) points.push(codePoint);
    } else if (event.type === "tag" && !this.#hasStreamGap) {
      this.#getOrCreateMessage(event.message).spans.set(event.span.start, event.span);
    } else if (event.type === "message" && event.role === "assistant") {
      const spans = new Map(event.spans.map((span) => [span.start, span]));
      this.#messages.set(event.id, { points: [...event.text], spans });
    } else if (event.type === "withdrawn") {
      this.#messages.delete(event.message);
    } else if (event.type === "task") {
      this.task = event;
      if (!isUnfinished(event)) this.#controller.abort();
      if (!isUnfinished(event) && this.#hasStreamGap) this.#reload();
    }
    this.#onChange();
  }

  /** If this fails the connection is lost, and it is retried on reconnection. */
  #reload() {
    api.get(`/api/tasks/${this.task?.id}`).then(
      (task) => this.#applyTask(task),
      () => {},
    );
  }

  /** @param {TaskTree} task */
  #applyTask(task) {
    if (isUnfinished(task) && !this.isActive) return;
    this.task = task;
    this.#finalArtifacts = task.artifacts;
    if (!isUnfinished(task)) this.#controller.abort();
    this.#onChange();
  }
}
