/** Element construction. Strings become text nodes, never markup. */

/** @typedef {Node | string | number | null | undefined | false} Child */
/**
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) =>
 *   unknown)>} Attributes
 */

/**
 * Sets the attributes that differ. `true` sets an empty one (so write ARIA values as strings),
 * `false` and null remove it, and a function under `onclick` becomes a `click` listener. The CSP
 * forbids a `style` attribute: use `element.style`.
 * @template {Element} E @param {E} element @param {Attributes} attributes
 */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === false || value === null || value === undefined)
      element.removeAttribute(name);
    else {
      const text = value === true ? "" : String(value);
      if (element.getAttribute(name) !== text) element.setAttribute(name, text);
    }
  }
  return element;
}

/** Sets the text if it differs. @param {Element} element @param {string} text */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Replaces the children. Arrays are flattened; null, undefined and false are omitted.
 * @template {Element} E @param {E} element @param {(Child | Child[])[]} children
 */
export function setChildren(element, ...children) {
  const nonEmptyChildren = children.flat().filter((child) => child || child === 0);
  element.replaceChildren(
    ...nonEmptyChildren.map((child) => (child instanceof Node ? child : String(child))),
  );
  return element;
}

/**
 * `h("button", {class: "button", onclick: save}, icon("check"), "Save")`
 * @template {string} T
 * @param {T} tag @param {Attributes} [attributes] @param {(Child | Child[])[]} children
 * @returns {T extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[T] : HTMLElement}
 */
export function h(tag, attributes = {}, ...children) {
  const element = setAttributes(document.createElement(tag), attributes);
  return /** @type {any} */ (children.length ? setChildren(element, ...children) : element);
}

/**
 * The equivalent of `h` for SVG elements.
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag @param {Attributes} [attributes] @param {(Child | Child[])[]} children
 */
export function createSvg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return setChildren(setAttributes(element, attributes), ...children);
}

/** A custom element whose subscriptions and listeners end when it is disconnected. */
export class Component extends HTMLElement {
  #controller = new AbortController();

  /**
   * Builds the element. `signal` aborts when the element is disconnected.
   * @param {AbortSignal} _signal
   */
  mount(_signal) {}

  connectedCallback() {
    this.#controller = new AbortController();
    this.mount(this.#controller.signal);
  }

  disconnectedCallback() {
    this.#controller.abort();
  }
}
