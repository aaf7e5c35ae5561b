// What a chat is waiting on: the agent's work, open questions and queued messages.

import { api } from "../api/client.js";
import { watchState } from "../state/store.js";
import { createKeyedList } from "../ui/components.js";
import { h, setChildren, setText } from "../ui/dom.js";
import { formatDuration, formatTime, getTaskStatus, STATUS_LABELS } from "../ui/format.js";
import { createIcon, createStatusIcon } from "../ui/icons.js";
import { createGuardedAction, createTaskButton, getTaskPath } from "./actions.js";
import { getStateLabel } from "./labels.js";
import { describeActivity, hasOpenQuestion } from "./progress.js";
import { createQuestionCard } from "./question-card.js";
import { createQuestionList } from "./question-list.js";

/** @import {Question} from "../api/schema.d.ts" */
/** @import {State, Status, Task} from "../state/types.js" */
/** @import {ChatTarget} from "./chat-target.js" */

// Every message is queued for a moment before its turn starts, which is not worth showing.
const QUEUE_GRACE_MS = 250;

/** Whether it is a user's message that its agent has not received. @param {Task} task */
const isUnsent = (task) => !task.parent && !task.turns && !task.schedule;

/** The line under the last row. @param {ChatTarget} chatTarget @param {AbortSignal} signal */
export function createStatusLine(chatTarget, signal) {
  const statusIcon = h("span", { class: "status-mark" });
  const text = h("span", { class: "truncate", role: "status" });
  const limit = h("div");
  const element = h(
    "div",
    { class: "chat-status" },
    h("div", { class: "line" }, statusIcon, text),
    limit,
  );
  /** @param {State} state @returns {[Status | null, string, Task | undefined]} */
  function select(state) {
    const agent = chatTarget.getAgent(state);
    const conversation = chatTarget.conversation ?? agent?.conversation;
    const activeTasks = chatTarget
      .getUnfinishedTasks(state)
      .filter((task) => task.reason !== "held");
    const conversationTasks = activeTasks.filter((task) => task.conversation === conversation);
    // A long wait has its question first.
    const limitedTask = conversationTasks.find(
      (task) => task.until && !hasOpenQuestion(state, task),
    );
    const task =
      conversationTasks.find((candidate) => candidate.state === "running") ?? conversationTasks[0];
    if (!agent || !task || (limitedTask && task.state === "waiting"))
      return [null, "", limitedTask];
    if (!chatTarget.conversation && conversationTasks.length === activeTasks.length)
      return [agent.status, agent.activity, limitedTask];
    // The agent's own status may be that of another conversation.
    const status = hasOpenQuestion(state, task) ? "needs-you" : getTaskStatus(task);
    return [status, describeActivity(state, task) || getStateLabel(task), limitedTask];
  }
  watchState(
    select,
    ([status, activity]) => {
      if (statusIcon.dataset.shown !== String(status))
        setChildren(statusIcon, status && createStatusIcon(status));
      statusIcon.dataset.shown = String(status);
      const label = status === "needs-you" ? "Waiting for your answer" : activity;
      setText(text, status ? label || STATUS_LABELS[status] : "");
    },
    signal,
  );
  watchState(
    (state) => select(state)[2],
    (task) => setChildren(limit, task && createLimitCard(task)),
    signal,
  );
  return element;
}

/** @param {Task} task */
function createLimitCard(task) {
  const { id, until, reason } = task;
  const countdown = h("div", { role: "timer" });
  const tick = () => {
    const seconds = Math.max(0, Math.ceil((until ?? 0) - Date.now() / 1000));
    const wait = seconds < 10 ? `${seconds}s` : formatDuration(seconds);
    countdown.textContent = until ? `Goes on by itself in ${wait}, at ${formatTime(until)}.` : "";
    setTimeout(() => countdown.isConnected && tick(), 1000);
  };
  tick();
  // A task joins the chat only when its first turn starts. A user's message is in the queue.
  const unsent = !task.turns && !isUnsent(task) && h("div", { class: "muted" }, task.title);
  const description = h("div", {}, h("b", {}, getStateLabel(task)), unsent, countdown);
  const button = createTaskButton(reason === "reserve" ? "Go on now" : "Try now", id, "resume");
  return h("div", { class: "callout is-waiting" }, createIcon("queued"), description, button);
}

/** The agent's open questions, and those of whoever works for it. @param {ChatTarget} chatTarget @param {AbortSignal} signal */
export function createOpenQuestions(chatTarget, signal) {
  const element = h("div", { class: "chat-questions" });
  /** @param {State} state @param {Question} question */
  function isRelevant({ tasks }, question) {
    if (question.project !== chatTarget.project) return false;
    let task = tasks.get(question.task ?? "");
    while (task && !chatTarget.matches(task)) task = tasks.get(task.parent ?? "");
    return task !== undefined || chatTarget.matches(question);
  }
  watchState(
    (state) => [...state.questions.values()].filter((question) => isRelevant(state, question)),
    createQuestionList(element, createQuestionCard),
    signal,
  );
  return element;
}

/**
 * The user's messages that the agent has not been given yet.
 * @param {ChatTarget} chatTarget @param {(message: import("./draft.js").Draft) => void} onWithdraw
 * @param {AbortSignal} signal
 */
export function createMessageQueue(chatTarget, onWithdraw, signal) {
  const element = h("ul", { class: "chat-queue", "aria-label": "Queued messages" });
  /** @param {Task} task */
  function createItem({ id, title, state, reason }) {
    async function withdraw() {
      const { prompt, attachments } = await api.post(`${getTaskPath(id)}/withdraw`);
      onWithdraw({ text: prompt, attachments });
    }
    const item = h(
      "li",
      { hidden: reason === null },
      h("span", { class: "badge" }, reason === "held" ? "Held" : "Queued"),
      h("span", { class: "truncate", title }, title),
      state === "queued"
        ? createTaskButton("Send now", id, "send")
        : h("span", { class: "faint queue-reason" }, getStateLabel({ state, reason })),
      createGuardedAction("Withdraw", withdraw),
    );
    setTimeout(() => item.removeAttribute("hidden"), QUEUE_GRACE_MS);
    return item;
  }
  watchState(
    (state) =>
      chatTarget
        .getUnfinishedTasks(state)
        .filter(isUnsent)
        .sort((a, b) => a.position - b.position),
    createKeyedList(element, (task) => `${task.id} ${task.reason}`, createItem),
    signal,
  );
  return element;
}
