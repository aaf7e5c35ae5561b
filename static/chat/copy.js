import { setChildren } from "../ui/dom.js";
import { createIcon, createIconButton } from "../ui/icons.js";
import { showErrorToast } from "../ui/intents.js";

/** @param {string} label @param {() => string} getText */
export function createCopyButton(label, getText) {
  const button = createIconButton("copy", label, () => copy().catch(showErrorToast));
  async function copy() {
    await navigator.clipboard.writeText(getText());
    setChildren(button, createIcon("check"));
    setTimeout(() => setChildren(button, createIcon("copy")), 1200);
  }
  button.classList.add("copy");
  return button;
}
