/** A modal dialog. */

import { h } from "./dom.js";
import { createIconButton } from "./icons.js";

/**
 * Shows the dialog, and removes it when it closes. The browser traps and restores the focus.
 * @param {string} title @param {Node[]} body @param {Node[]} [buttons]
 */
export function openDialog(title, body, buttons) {
  const dialog = h("dialog", { class: "dialog", "aria-label": title });
  const closeButton = createIconButton("close", "Close", () => dialog.close());
  dialog.append(
    h("header", {}, h("h2", {}, title), closeButton),
    h("div", { class: "dialog-body", tabindex: 0 }, body),
  );
  if (buttons) dialog.append(h("footer", {}, buttons));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
