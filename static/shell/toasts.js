/** Toast messages at the bottom of the page. */

import { h } from "../ui/dom.js";
import { createIcon, createIconButton } from "../ui/icons.js";
import { onIntent } from "../ui/intents.js";

const DURATION_MS = { info: 3000, error: 10_000 };

/** @param {AbortSignal} signal */
export function createToastList(signal) {
  const list = h("div", { class: "toasts", role: "status" });
  onIntent(
    "toast",
    ({ text, tone }) => {
      /** @type {HTMLElement} */
      const toast = h(
        "div",
        { class: `toast ${tone}` },
        createIcon(tone === "error" ? "warning" : "info"),
        h("span", {}, text),
        createIconButton("close", "Dismiss", () => toast.remove()),
      );
      [...list.children].find((existing) => existing.textContent === text)?.remove();
      list.append(toast);
      setTimeout(() => toast.remove(), DURATION_MS[tone]);
    },
    signal,
  );
  return list;
}
