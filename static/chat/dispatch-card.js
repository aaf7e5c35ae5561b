// A dispatch, with the live state of its task and of that task's own dispatches.

import { api } from "../api/client.js";
import { createReportSummary, renderReport } from "../review/report.js";
import { watchState } from "../state/store.js";
import { renderInlineCode } from "../ui/components.js";
import { h, setChildren, setText } from "../ui/dom.js";
import { formatDuration, getTaskStatus } from "../ui/format.js";
import { createIconButton, createStatusIcon } from "../ui/icons.js";
import { getTaskPath } from "./actions.js";
import { createDisclosure } from "./fold.js";
import { getEngineLabel, getFirstLine, getStateLabel } from "./labels.js";
import { renderMarkdown } from "./markdown/markdown.js";
import { toPlainLine } from "./markdown/plain.js";
import { describeActivity, hasOpenQuestion, openConversation } from "./progress.js";

/** @import {Span} from "../api/schema.d.ts" */
/** @import {State, Status, Task} from "../state/types.js" */

const ARTIFACT_TAGS = /^<artifact\s[^>]*>.*?<\/artifact\s*>/gims;

/** @param {Span} openingSpan @param {AbortSignal} signal @returns {import("./reply.js").TagCard} */
export function createDispatchCard(openingSpan, signal) {
  const card = new TaskCard(openingSpan.attributes.agent ?? "?", signal);
  card.element.classList.add("card");
  return {
    element: card.element,
    add(text, span, isComplete) {
      card.appendPrompt(text);
      if (span.child) card.watchTask(span.child);
      else card.showState(isComplete ? "stopped" : "idle", isComplete ? "Not sent" : "Writing…");
    },
  };
}

/** A scheduled run that has a conversation of its own. @param {string} task @param {AbortSignal} signal */
export function createRunCard(task, signal) {
  const card = new TaskCard("", signal);
  card.element.classList.add("card");
  card.watchTask(task);
  return card.element;
}

class TaskCard {
  #icon = h("span", { class: "dispatch-icon" });
  #agent = h("b", { class: "dispatch-agent truncate" });
  #title = h("span", { class: "dispatch-title truncate" });
  #state = h("span", { class: "dispatch-state" });
  #note = h("p", { class: "dispatch-note", hidden: true });
  #reportSummary = h("div");
  #body = h("div", { class: "dispatch-body" });
  #details = createDisclosure(
    "",
    [this.#icon, this.#agent, this.#title, this.#state],
    () => this.#body,
  );
  #head = h("div", { class: "dispatch-head" }, this.#details);
  #children = h("div", { class: "dispatch-children" });
  element = h(
    "div",
    { class: "dispatch" },
    this.#head,
    this.#note,
    this.#reportSummary,
    this.#children,
  );
  /** @type {Task | undefined} */
  #task;
  #id = "";
  #promptText = "";
  #signal;

  /** @param {string} agent As the tag wrote it. @param {AbortSignal} signal */
  constructor(agent, signal) {
    this.#signal = signal;
    this.#agent.textContent = agent;
    this.#details.addEventListener("toggle", () => this.#loadBody());
  }

  /** Adds to the prompt as the tag has it. @param {string} text */
  appendPrompt(text) {
    if (!text) return;
    const hasTitle = this.#promptText.length > 400;
    this.#promptText += text;
    if (!hasTitle) setText(this.#title, toPlainLine(getFirstLine(this.#promptText)));
  }

  /** @param {Status} status @param {string} label */
  showState(status, label) {
    if (this.#head.dataset.state !== status) setChildren(this.#icon, createStatusIcon(status));
    this.#head.dataset.state = status;
    this.#head.className = `dispatch-head is-${status}`;
    setText(this.#state, label);
  }

  /** @param {string} id */
  watchTask(id) {
    if (this.#id) return;
    this.#id = id;
    watchState(
      (state) => selectTaskState(state, id),
      (live) => this.#render(...live),
      this.#signal,
    );
    this.#reportSummary.append(createReportSummary(id, this.#signal));
    const renderedIds = new Set();
    const addChildren = (/** @type {string[]} */ ids = []) => {
      for (const child of ids.filter((child) => !renderedIds.has(child))) {
        const card = new TaskCard("", this.#signal);
        card.watchTask(child);
        renderedIds.add(child);
        this.#children.append(card.element);
      }
    };
    watchState((state) => state.children.get(id), addChildren, this.#signal);
  }

  /** @param {Task | undefined} task @param {boolean} needsAnswer @param {string} activity */
  #render(task, needsAnswer, activity) {
    const previousTask = this.#task;
    if (!task) return;
    this.#task = task;
    const agent = task.agent ?? "";
    if (!previousTask && task.state !== "rejected") {
      const open = () => openConversation(this.#task ?? task);
      this.#head.append(createIconButton("chat", `Open ${agent}'s chat`, open));
    }
    if (agent) setText(this.#agent, agent);
    if (!this.#promptText) setText(this.#title, toPlainLine(task.title));
    const duration =
      task.state === "ok" && task.ended
        ? ` · ${formatDuration(task.ended - (task.started ?? task.created))}`
        : "";
    if (needsAnswer) this.showState("needs-you", "Needs you");
    else if (task.reason === "prerequisites" && activity) this.showState("waiting", "Waiting");
    else this.showState(getTaskStatus(task), getStateLabel(task) + duration);
    const note = task.state === "ok" ? toPlainLine(task.summary) : activity;
    if (task.error) setChildren(this.#note, renderInlineCode(task.error));
    else setText(this.#note, note);
    this.#note.hidden = !this.#note.textContent && task.state !== "running";
    this.#note.classList.toggle("truncate", !task.error);
    if (task.state !== previousTask?.state) this.#loadBody();
  }

  async #loadBody() {
    if (!this.#details.open) return;
    const task = this.#task;
    const { prompt, result } = task
      ? await api.get(getTaskPath(task.id)).catch((error) => ({ result: error.message }))
      : { prompt: "", result: "" };
    if (task?.state !== this.#task?.state) return;
    const resultLabel = task?.engine ? `Result, from ${getEngineLabel(task.engine)}` : "Result";
    setChildren(
      this.#body,
      renderSection("Task", prompt || this.#promptText),
      result && renderSection(resultLabel, result.replace(ARTIFACT_TAGS, "")),
      task && renderReport(task),
    );
  }
}

/** @param {string} label @param {string} text */
const renderSection = (label, text) => [
  h("p", { class: "dispatch-label" }, label),
  renderMarkdown(text, { breaks: true }),
];

/** @param {State} state @param {string} id @returns {[Task | undefined, boolean, string]} */
function selectTaskState(state, id) {
  const task = state.tasks.get(id);
  return task
    ? [task, hasOpenQuestion(state, task), describeActivity(state, task)]
    : [task, false, ""];
}
