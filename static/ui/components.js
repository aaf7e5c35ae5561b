/** Components that the windows and dialogs share. */

import { addCommands, createCommandButton } from "./commands.js";
import { guardConfirmation } from "./confirmation.js";
import { Component, h, setChildren } from "./dom.js";
import { createIcon } from "./icons.js";

/** @import {Command} from "./commands.js" */
/** @import {Child} from "./dom.js" */

/**
 * @param {Child | Child[]} label
 * @param {string} variant
 * @param {(event: MouseEvent) => unknown} onclick
 */
export const createButton = (label, variant, onclick) =>
  h("button", { type: "button", class: `button ${variant}`, onclick }, label);

/** A `createButton` under `guardConfirmation`. @type {typeof createButton} */
export const createConfirmButton = (...parameters) =>
  guardConfirmation(createButton(...parameters));

/**
 * @param {import("./icons.js").IconName} iconName
 * @param {string} title
 * @param {string} description
 * @param {Child} [action]
 */
export const createEmptyState = (iconName, title, description, action) =>
  h(
    "div",
    { class: "empty" },
    createIcon(iconName),
    h("h3", {}, title),
    h("p", {}, description),
    action,
  );

/** Renders the backtick spans of a server message as `<code>`. @param {string | null} [text] */
export const renderInlineCode = (text) =>
  (text ?? "").split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** An error message that is hidden while there is no error. */
export class ErrorMessage {
  element = h("p", { class: "chat-problem", role: "alert", hidden: true });

  /** @param {unknown} [error] */
  show = (error) => {
    setChildren(
      this.element,
      renderInlineCode(error instanceof Error ? error.message : String(error ?? "")),
    );
    this.element.hidden = !error;
    if (error) this.element.scrollIntoView({ block: "nearest" });
  };
}

let radioGroupCount = 0;

/**
 * A radio group styled as a segmented control.
 * @param {string} label @param {Record<string, string>} choices Labels by value.
 * @param {string} selectedValue @param {(value: string) => void} onSelect
 */
export function createSegmentedControl(label, choices, selectedValue, onSelect) {
  const name = `segments-${++radioGroupCount}`;
  const labels = Object.entries(choices).map(([value, text]) => {
    const onchange = () => onSelect(value);
    const checked = value === selectedValue;
    return h("label", {}, h("input", { type: "radio", name, value, checked, onchange }), text);
  });
  return h("div", { class: "segments", role: "radiogroup", "aria-label": label }, labels);
}

/**
 * A bar filled to `fraction` (0 to 1). The caller must also show the value as text.
 * @param {number} fraction
 */
export function createGauge(fraction) {
  const element = h("span", { class: "share" });
  element.style.setProperty("--share", String(Math.min(fraction, 1)));
  return element;
}

/**
 * Sets the children of `parent`, moving only misplaced ones to preserve focus and input.
 * @param {Element} parent @param {Element[]} children
 */
export function reconcileChildren(parent, children) {
  const childSet = new Set(children);
  for (const child of [...parent.children]) if (!childSet.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * Returns a function that renders items into `parent`. An element is reused while its key is
 * present in consecutive calls.
 * @template T
 * @template {HTMLElement} E
 * @param {Element} parent
 * @param {(item: T) => string} getKey
 * @param {(item: T) => E} createElement
 */
export function createKeyedList(parent, getKey, createElement) {
  /** @type {Map<string, E>} */
  let elementsByKey = new Map();
  return (/** @type {T[]} */ items) => {
    elementsByKey = new Map(
      items.map((item) => [getKey(item), elementsByKey.get(getKey(item)) ?? createElement(item)]),
    );
    const elements = [...elementsByKey.values()];
    reconcileChildren(parent, elements);
    return elements;
  };
}

/**
 * Makes Up, Down, Home and End move the focus among the elements that match `selector`.
 * @param {HTMLElement} list
 * @param {string} selector
 */
export function addArrowKeyNavigation(list, selector) {
  list.addEventListener("keydown", (event) => {
    const items = /** @type {HTMLElement[]} */ ([...list.querySelectorAll(selector)]);
    const index = items.indexOf(/** @type {HTMLElement} */ (event.target));
    const boundaryIndexes =
      event.target instanceof HTMLInputElement ? {} : { Home: 0, End: items.length - 1 };
    /** @type {Record<string, number | undefined>} */
    const indexByKey = { ArrowDown: index + 1, ArrowUp: index - 1, ...boundaryIndexes };
    const next = items[indexByKey[event.key] ?? -1];
    if (index < 0 || !next) return;
    event.preventDefault();
    next.focus();
  });
}

/**
 * Defines the element `tag` for a shell bar. It registers a command for the selected project and
 * shows its button.
 * @param {string} tag @param {(project: string) => Command} createCommand
 * @param {string} [label] A short label, shown if there is space.
 */
export function defineCommandItem(tag, createCommand, label) {
  customElements.define(
    tag,
    class extends Component {
      /** @param {AbortSignal} signal */
      mount(signal) {
        const command = createCommand(this.getAttribute("project") ?? "");
        addCommands([command], signal);
        this.className = "bar-item wide-only";
        const button = createCommandButton(command);
        if (label) button.append(h("span", {}, label));
        button.classList.toggle("labelled", Boolean(label));
        setChildren(this, button);
      }
    },
  );
  return tag;
}
