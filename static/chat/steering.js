// A line for the task at work in a conversation that the user's messages do not go to.

import { api } from "../api/client.js";
import { isOutcomeUnknown } from "../api/idempotency.js";
import { getState, watchState } from "../state/store.js";
import { ErrorMessage } from "../ui/components.js";
import { h } from "../ui/dom.js";
import { getTaskPath } from "./actions.js";
import { createSendButton } from "./composer.js";
import { describeSendFailure, loadDraft, saveDraft, splitDraft } from "./draft.js";
import { isComposing } from "./question-card.js";

/** @param {import("./chat-target.js").ChatTarget} chatTarget @param {AbortSignal} signal */
export function createSteeringBox(chatTarget, signal) {
  const key = `${chatTarget.path} ${chatTarget.conversation}`;
  const input = h("textarea", {
    rows: 1,
    enterkeyhint: "send",
    oninput: save,
    onkeydown: handleKeydown,
  });
  input.ariaLabel = input.placeholder = "Steer this task";
  let { text, unconfirmed = [] } = loadDraft(key);
  input.value = text;
  const errorMessage = new ErrorMessage();
  const bar = h("div", { class: "composer-bar" }, createSendButton(send));
  const box = h("div", { class: "composer-box steering" }, input, bar);
  const element = h("div", { class: "composer" }, errorMessage.element, box);

  function save() {
    if (!input.value) unconfirmed = [];
    saveDraft(key, { text: input.value, attachments: [], unconfirmed });
  }

  /** @param {KeyboardEvent} event */
  function handleKeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
    event.preventDefault();
    if (!event.repeat) send();
  }

  async function send() {
    if (input.readOnly || !input.value.trim()) return;
    const tasks = chatTarget.getUnfinishedTasks(getState());
    const task = tasks.find(({ state }) => state === "running") ?? tasks[0];
    if (!task)
      return errorMessage.show("That task has ended. Write in the agent's main chat instead.");
    input.readOnly = true;
    unconfirmed = splitDraft({ text: input.value, attachments: [] }, unconfirmed);
    save();
    try {
      for (const message of unconfirmed) {
        await api.post(`${getTaskPath(task.id)}/steer`, { message: message.text }, message.key);
      }
      input.value = "";
      errorMessage.show();
    } catch (error) {
      if (!isOutcomeUnknown(error)) unconfirmed = [];
      errorMessage.show(describeSendFailure(error));
    }
    save();
    input.readOnly = false;
  }

  // What was typed stays visible when the task ends under it.
  watchState(
    (state) => chatTarget.isBusy(state),
    (busy) => element.toggleAttribute("hidden", !busy && !input.value),
    signal,
  );
  return element;
}
