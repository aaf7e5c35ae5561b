/** A pop-up menu, for the mouse and the keyboard. */

import { h } from "./dom.js";
import { createIcon } from "./icons.js";

/**
 * @typedef {object} MenuItem
 * @property {string} label
 * @property {() => unknown} run
 * @property {import("./icons.js").IconName} [icon]
 * @property {string} [hint] Shown at the right: a shortcut or a date.
 */

const MARGIN = 8;

/**
 * Opens below the element `anchor`, or at that point. A null in `items` is a separator.
 * @param {Element | {x: number, y: number}} anchor
 * @param {string} label
 * @param {(MenuItem | null)[]} items
 */
export function openMenu(anchor, label, items) {
  const opener = /** @type {HTMLElement | null} */ (document.activeElement);
  const menu = h("div", { class: "menu", role: "menu", popover: "auto", "aria-label": label });
  const closeMenu = () => {
    menu.hidePopover();
    opener?.focus({ preventScroll: true });
  };
  menu.append(...items.map((item) => (item ? createMenuItem(item, closeMenu) : h("hr"))));
  const buttons = [...menu.querySelectorAll("button")];

  menu.addEventListener("toggle", () => menu.matches(":popover-open") || menu.remove());
  menu.addEventListener("keydown", (event) => {
    const index = buttons.indexOf(/** @type {HTMLButtonElement} */ (event.target));
    const nextIndex = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: -1 }[event.key];
    if (nextIndex !== undefined) buttons.at(nextIndex % buttons.length)?.focus();
    else if (event.key === "Escape" || event.key === "Tab") closeMenu();
    else return;
    event.preventDefault();
    event.stopPropagation();
  });

  (opener?.closest("dialog") ?? document.querySelector("main") ?? document.body).append(menu);
  menu.showPopover();
  const anchorRect =
    anchor instanceof Element ? anchor.getBoundingClientRect() : new DOMRect(anchor.x, anchor.y);
  const { offsetWidth: width, offsetHeight: height } = menu;
  const left =
    anchorRect.left + width + MARGIN > innerWidth ? anchorRect.right - width : anchorRect.left;
  const top =
    anchorRect.bottom + height + MARGIN > innerHeight
      ? anchorRect.top - height - 4
      : anchorRect.bottom + 4;
  menu.style.left = `${Math.max(MARGIN, left)}px`;
  menu.style.top = `${Math.max(MARGIN, top)}px`;
  buttons[0]?.focus();
}

/** @param {MenuItem} item @param {() => void} closeMenu */
function createMenuItem(item, closeMenu) {
  const onclick = () => {
    closeMenu();
    item.run();
  };
  return h(
    "button",
    { type: "button", class: "menu-item", role: "menuitem", tabindex: -1, onclick },
    item.icon && createIcon(item.icon),
    h("span", { class: "truncate" }, item.label),
    item.hint && h("span", { class: "menu-hint" }, item.hint),
  );
}
