/** One window: its title bar, its edges, and its button on the taskbar. */

import { watchState } from "../state/store.js";
import { h, setAttributes, setChildren } from "../ui/dom.js";
import { startDrag } from "../ui/drag.js";
import { STATUS_LABELS } from "../ui/format.js";
import { ARROW_DIRECTIONS, narrowViewport } from "../ui/geometry.js";
import { createIcon, createIconButton, createStatusIcon } from "../ui/icons.js";

/** @import {Rect} from "../ui/geometry.js" */
/** @import {Status} from "../state/types.js" */
/** @import {WindowManager} from "./window-manager.js" */
/** @import {WindowKind} from "./kinds.js" */

/**
 * The persisted state of a window. Without a `rect` the window is tiled.
 * @typedef {import("../ui/intents.js").WindowContent
 *   & {rect: Rect | null, hidden: boolean, maximised: boolean, z: number}} WindowState
 */

const SIDES = ["n", "e", "s", "w", "ne", "se", "sw", "nw"];
const KEYBOARD_STEP_PX = 24;

export class WindowFrame {
  /** @type {Rect} The current bounds, ignored while maximised. */
  rect = { x: 0, y: 0, width: 0, height: 0 };
  /** @type {HTMLElement | undefined} Created when first visible. */
  content;
  #controller = new AbortController();
  #heading = h("div", { class: "window-heading", role: "group", tabindex: 0 });
  #maximiseButton;
  #manager;
  #kind;

  /** @param {WindowManager} manager @param {WindowKind} kind @param {WindowState} state */
  constructor(manager, kind, state) {
    this.#manager = manager;
    this.#kind = kind;
    this.state = state;
    this.#maximiseButton = createIconButton("maximise", "Maximise", () =>
      manager.toggleMaximised(this),
    );
    this.#maximiseButton.classList.add("wide-only");
    const bar = h(
      "div",
      { class: "window-bar" },
      this.#heading,
      createIconButton("minus", "Hide", () => manager.hide(this)),
      this.#maximiseButton,
      createIconButton("close", "Close", () => manager.close(this)),
    );
    const edges = SIDES.map((sides) =>
      h("div", {
        class: "window-edge",
        "data-sides": sides,
        onpointerdown: (downEvent) => this.#startMoveOrResize(downEvent, sides),
      }),
    );
    this.body = h("div", { class: "window-body" });
    this.element = h(
      "div",
      { class: "window", role: "dialog", tabindex: -1 },
      bar,
      this.body,
      edges,
    );
    this.taskbarButton = h("button", {
      type: "button",
      class: "task",
      onclick: () => manager.toggle(this),
    });

    this.element.addEventListener("pointerdown", () => manager.raise(this), { capture: true });
    this.element.addEventListener("focusin", () => manager.raise(this));
    setAttributes(this.#heading, {
      onpointerdown: (downEvent) => this.#startMoveOrResize(downEvent, ""),
      ondblclick: () => manager.toggleMaximised(this),
      onkeydown: (event) => this.#handleKeyDown(event),
    });
  }

  /** Updates the heading from the store until `remove` is called. */
  watchHeading() {
    watchState(
      (state) => {
        const heading = this.#kind.getHeading(this.state.attributes, state);
        return heading && /** @type {const} */ ([heading.title, heading.detail, heading.status]);
      },
      (heading) => (heading ? this.#renderHeading(...heading) : this.#manager.close(this)),
      this.#controller.signal,
    );
  }

  remove() {
    this.#controller.abort();
    this.element.remove();
    this.taskbarButton.remove();
  }

  focus() {
    this.content?.focus({ preventScroll: true });
    if (!this.element.contains(document.activeElement)) this.element.focus({ preventScroll: true });
  }

  /** @param {{listed: boolean, visible: boolean, front: boolean}} options */
  render({ listed, visible, front }) {
    const { maximised, z, kind, attributes } = this.state;
    setAttributes(this.taskbarButton, {
      hidden: !listed,
      "aria-pressed": String(front),
      "data-away": !visible,
    });
    setAttributes(this.element, {
      hidden: !visible,
      "data-front": front,
      "data-maximised": maximised,
    });
    const { x, y, width, height } = this.rect;
    const positionStyle = {
      left: `${x}px`,
      top: `${y}px`,
      width: `${width}px`,
      height: `${height}px`,
    };
    const fullSizeStyle = { left: "0", top: "0", width: "100%", height: "100%" };
    Object.assign(
      this.element.style,
      maximised || narrowViewport.matches ? fullSizeStyle : positionStyle,
      {
        zIndex: z,
      },
    );
    const label = maximised ? "Restore" : "Maximise";
    if (this.#maximiseButton.title !== label) {
      setAttributes(this.#maximiseButton, { title: label, "aria-label": label });
      setChildren(this.#maximiseButton, createIcon(maximised ? "restore" : "maximise"));
    }
    if (visible) this.content ??= this.body.appendChild(h(kind, attributes));
  }

  /** @param {string} title @param {string} [detail] @param {Status} [status] */
  #renderHeading(title, detail, status) {
    const createHeadingIcon = () =>
      status ? createStatusIcon(status) : createIcon(this.#kind.icon);
    setAttributes(this.element, { "aria-label": title });
    setAttributes(this.#heading, {
      "aria-label": `${title}: arrows move the window, with Shift resize it`,
    });
    setChildren(
      this.#heading,
      createHeadingIcon(),
      h("h2", { class: "truncate" }, title),
      detail && h("span", { class: "truncate faint" }, detail),
    );
    setAttributes(this.taskbarButton, {
      title: status ? `${title}: ${STATUS_LABELS[status]}` : title,
    });
    setChildren(this.taskbarButton, createHeadingIcon(), h("span", { class: "truncate" }, title));
  }

  /** @param {PointerEvent} downEvent @param {string} sides */
  #startMoveOrResize(downEvent, sides) {
    const startRect = this.rect;
    startDrag(
      downEvent,
      (dx, dy) => this.#manager.moveOrResize(this, startRect, sides, dx, dy),
      () => this.#manager.commitLayout(),
    );
  }

  /** @param {KeyboardEvent} event */
  #handleKeyDown(event) {
    const direction = ARROW_DIRECTIONS[event.key];
    if (!direction) return;
    event.preventDefault();
    this.#manager.moveOrResize(
      this,
      this.rect,
      event.shiftKey ? "se" : "",
      direction.x * KEYBOARD_STEP_PX,
      direction.y * KEYBOARD_STEP_PX,
    );
    this.#manager.commitLayout();
  }
}
