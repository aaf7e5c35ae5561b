/** A form dialog that keeps its input and shows the error if submission fails. */

import { createButton, ErrorMessage } from "../ui/components.js";
import { guardConfirmation } from "../ui/confirmation.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";

/**
 * `submit` closes the dialog if it is done.
 * @param {{title: string, body: Node[], action: string, submit: () => Promise<unknown>}} options
 */
export function openFormDialog({ title, body, action, submit }) {
  const problem = new ErrorMessage();
  const confirm = h("button", { class: "button primary", form: "dialog-form" }, action);
  guardConfirmation(confirm);
  const cancel = createButton("Cancel", "", () => dialog.close("cancel"));
  const form = h("form", { class: "form", id: "dialog-form" }, body, problem.element);
  const dialog = openDialog(title, [form], [cancel, confirm]);
  dialog.classList.add("form-dialog");

  /** Runs `operation` unless another is pending. @param {() => Promise<unknown>} operation */
  async function attempt(operation) {
    if (confirm.ariaBusy) return;
    confirm.ariaBusy = "true"; // `disabled` would drop the focus
    problem.show();
    await operation().catch(problem.show);
    confirm.ariaBusy = null;
  }
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(submit);
  });
  return { dialog, confirm, cancel, problem, attempt };
}
