// Buttons that send an API request.

import { postOnce } from "../api/idempotency.js";
import { guardConfirmation } from "../ui/confirmation.js";
import { h } from "../ui/dom.js";
import { showErrorToast } from "../ui/intents.js";

/** @param {string} id */
export const getTaskPath = (id) => `/api/tasks/${encodeURIComponent(id)}`;

/** The button is disabled while `run` is pending. @param {string} label @param {() => Promise<unknown>} run */
export function createActionButton(label, run) {
  const button = h("button", { type: "button", class: "button small", onclick }, label);
  async function onclick() {
    // A button that is disabled or removed would drop the focus out of the chat.
    /** @type {HTMLElement | null} */ (button.closest("agent-chat"))?.focus();
    button.disabled = true;
    await run().catch(showErrorToast);
    button.disabled = false;
  }
  return button;
}

/** An action button under `guardConfirmation`. @type {typeof createActionButton} */
export const createGuardedAction = (label, run) =>
  guardConfirmation(createActionButton(label, run));

/** @param {string} label @param {string} task @param {"resume" | "retry" | "send"} verb */
export const createTaskButton = (label, task, verb) =>
  createGuardedAction(label, () => postOnce(`${getTaskPath(task)}/${verb}`));
