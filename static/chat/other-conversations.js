// An agent's other conversations: the strip that leads to those at work, and the dock under one.

import { api } from "../api/client.js";
import { getState, watchState } from "../state/store.js";
import { createButton, createKeyedList } from "../ui/components.js";
import { h, setText } from "../ui/dom.js";
import { getTaskStatus } from "../ui/format.js";
import { createIcon, createStatusIcon } from "../ui/icons.js";
import { openChat } from "../ui/intents.js";
import { createActionButton, getTaskPath } from "./actions.js";
import { getLane, getStateLabel } from "./labels.js";
import { toPlainLine } from "./markdown/plain.js";
import { createOpenQuestions } from "./pending.js";
import { hasOpenQuestion, openConversation } from "./progress.js";
import { createSteeringBox } from "./steering.js";

/** @import {State, Task} from "../state/types.js" */
/** @import {ChatTarget} from "./chat-target.js" */

/**
 * The tasks that the agent has under way outside the conversation that is shown.
 * @param {ChatTarget} chatTarget @param {(state: State) => string | null} getShownConversation @param {AbortSignal} signal
 */
export function createOtherConversationsBar(chatTarget, getShownConversation, signal) {
  const list = h("div", { class: "chat-workers" });
  const element = h(
    "div",
    { class: "chat-toolbar chat-elsewhere", role: "group", "aria-label": "Other conversations" },
    h("span", { class: "faint" }, "Also on"),
    list,
  );
  /** @param {State} state @param {Task} task */
  const getStatus = (state, task) =>
    hasOpenQuestion(state, task) ? "needs-you" : getTaskStatus(task);
  /** @param {State} state */
  const getOtherTasks = (state) =>
    chatTarget
      .getUnfinishedTasks(state)
      .filter((task) => task.turns > 0 && task.conversation !== getShownConversation(state));
  const renderTasks = createKeyedList(
    list,
    (/** @type {Task} */ task) => `${task.id} ${getStatus(getState(), task)}`,
    (task) =>
      h(
        "button",
        {
          type: "button",
          class: "worker",
          title: `${getStateLabel(task)}: ${task.title}`,
          onclick: () => openConversation(task),
        },
        createStatusIcon(getStatus(getState(), task)),
        h("span", { class: "truncate" }, toPlainLine(task.title)),
      ),
  );
  watchState(
    (state) => [...getOtherTasks(state), state.questions],
    () => {
      element.hidden = !renderTasks(getOtherTasks(getState())).length;
    },
    signal,
  );
  return element;
}

/** Under a conversation that the user's messages do not go to. @param {ChatTarget} chatTarget @param {AbortSignal} signal */
export function createSecondaryDock(chatTarget, signal) {
  const { project, agent, conversation } = chatTarget;
  const stopAll = () =>
    Promise.all(
      chatTarget
        .getUnfinishedTasks(getState())
        .map(({ id }) => api.post(`${getTaskPath(id)}/stop`)),
    );
  const stop = createActionButton("Stop", stopAll);
  const parallel = getLane(conversation) > 1;
  const description = h("div");
  const current = createButton(
    parallel ? "Open its main chat" : "Open the current one",
    "small",
    () => openChat(project, agent),
  );
  watchState(
    (state) => chatTarget.isBusy(state),
    (busy) => {
      stop.hidden = !busy;
      const scheduled = getState()
        .tasks.values()
        .some((task) => task.schedule && !task.parent && chatTarget.matches(task));
      const other = scheduled ? "A scheduled run's conversation" : "An earlier conversation";
      const kind = parallel ? "A parallel conversation" : other;
      setText(description, busy ? `${kind}, at work` : `${kind}, read-only`);
    },
    signal,
  );
  const actions = h("div", { class: "callout-actions" }, current, stop);
  return [
    createOpenQuestions(chatTarget, signal),
    h(
      "div",
      { class: "callout is-idle" },
      createIcon(parallel ? "tile" : "history"),
      description,
      actions,
    ),
    createSteeringBox(chatTarget, signal),
  ];
}
