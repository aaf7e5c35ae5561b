/**
 * Buttons that approve, start or delete something. Each accepts only an activation that the user
 * had time to aim at it, and is `aria-disabled` until then.
 */

import { h, setAttributes } from "./dom.js";

const SAMPLE_INTERVAL_MS = 100;
const REQUIRED_SAMPLES = 5; // the first interval is partial, so the delay is 400 to 500 ms
const POSITION_TOLERANCE_PX = 2;
const HINT_DURATION_MS = 3000;
const MARGIN_PX = 8;
const FORM_SELECTOR = "question-card, dialog";
const HINT = "Ignored: this had just appeared or changed. Read it, then press again.";

/** @type {WeakMap<Element, Guard>} */
const guards = new WeakMap();
let isSampling = false;
let isEnterRepeating = false;
/** The button that was ready when the current pointer press began. @type {Element | null} */
let pressedButton = null;

class Guard {
  /** @type {string | null} */
  #content = null;
  #layout = { x: Infinity, y: Infinity, scrollOffset: 0, scrollHeight: 0, exposedPoints: 0 };
  #contentSamples = 0;
  #positionSamples = 0;
  #getContent;

  /** @param {HTMLButtonElement} button @param {() => string | null} getContent */
  constructor(button, getContent) {
    this.button = button;
    this.#getContent = getContent;
  }

  /** A key is not aimed at a position, so only the content must be unchanged. */
  get acceptsKey() {
    return this.#contentSamples >= REQUIRED_SAMPLES && !isEnterRepeating;
  }

  get acceptsPointer() {
    return Math.min(this.#contentSamples, this.#positionSamples) >= REQUIRED_SAMPLES;
  }

  /** Typing in the button's form shows that the user has seen its present content. */
  markAsRead() {
    this.sample(0);
    if (this.#content !== null) this.#contentSamples = REQUIRED_SAMPLES;
  }

  /** @param {0 | 1} elapsedIntervals */
  sample(elapsedIntervals) {
    const { button } = this;
    const isShown = !document.hidden && button.checkVisibility();
    const content = isShown ? this.#getContent() : null;
    const isUnchanged = content !== null && content === this.#content;
    this.#content = content;
    this.#contentSamples = isUnchanged ? this.#contentSamples + elapsedIntervals : 0;
    if (isShown) {
      const [before, after] = [this.#layout, measureLayout(button)];
      const hasMoved = Math.hypot(after.x - before.x, after.y - before.y) > POSITION_TOLERANCE_PX;
      // The browser scrolls by itself when a list shrinks.
      const wasRevealed =
        after.scrollOffset === before.scrollOffset
          ? after.exposedPoints > before.exposedPoints
          : after.scrollHeight < before.scrollHeight;
      this.#layout = hasMoved ? after : { ...after, x: before.x, y: before.y };
      this.#positionSamples =
        hasMoved || wasRevealed ? 0 : this.#positionSamples + elapsedIntervals;
    }
    setAttributes(button, { "aria-disabled": (!this.acceptsPointer || button.ariaBusy) && "true" });
  }
}

/**
 * Makes `button` ignore an activation just after it appeared, moved, was uncovered or changed, the
 * second click of a double click, and a repeating Enter. It is also off while `aria-busy` is set.
 * @param {HTMLButtonElement} button
 * @param {() => string | null} [getContent] Identifies what it confirms; null while that is not shown.
 */
export function guardConfirmation(button, getContent = () => button.textContent) {
  guards.set(button, new Guard(button, getContent));
  startSampling();
  return setAttributes(button, { "data-confirmation": true, "aria-disabled": "true" });
}

/** The position excludes scrolling, which is the user's own action. @param {HTMLElement} button */
function measureLayout(button) {
  const { left, top, width, height } = button.getBoundingClientRect();
  let [scrollLeft, scrollTop, scrollHeight] = [0, 0, 0];
  for (let parent = button.parentElement; parent; parent = parent.parentElement) {
    scrollLeft += parent.scrollLeft;
    scrollTop += parent.scrollTop;
    scrollHeight += parent.scrollHeight;
  }
  // While the button is off it takes no pointer events, so the hit is its parent.
  const exposedPoints = [0.2, 0.8].filter((fraction) => {
    const hit = document.elementFromPoint(left + width * fraction, top + height * fraction);
    return button.contains(hit) || hit === button.parentElement;
  }).length;
  const scrollOffset = scrollLeft + scrollTop;
  return { x: left + scrollLeft, y: top + scrollTop, scrollOffset, scrollHeight, exposedPoints };
}

/** @param {ParentNode} [root] */
const findGuards = (root = document) =>
  [...root.querySelectorAll("[data-confirmation]")].flatMap((button) => guards.get(button) ?? []);

/** The timer runs only while the document has a guarded button. */
function startSampling() {
  if (isSampling) return;
  isSampling = true;
  setTimeout(() => {
    isSampling = false;
    const activeGuards = findGuards();
    for (const guard of activeGuards) guard.sample(1);
    if (activeGuards.length) startSampling();
  }, SAMPLE_INTERVAL_MS);
}

/** @param {HTMLElement} button */
function showHint(button) {
  if (button.ariaBusy) return;
  document.querySelector(".confirmation-hint")?.remove();
  const hint = h("div", { class: "confirmation-hint", role: "status", popover: "manual" }, HINT);
  (button.closest("dialog") ?? document.body).append(hint);
  hint.showPopover();
  const { left, top, bottom } = button.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = hint;
  const fitsBelow = bottom + height + MARGIN_PX < innerHeight;
  hint.style.left = `${Math.max(MARGIN_PX, Math.min(left, innerWidth - width - MARGIN_PX))}px`;
  hint.style.top = `${fitsBelow ? bottom + 4 : top - height - 4}px`;
  setTimeout(() => hint.remove(), HINT_DURATION_MS);
}

/** @param {PointerEvent} event */
function handlePointerDown({ target, clientX, clientY }) {
  pressedButton = null;
  const activeGuards = findGuards();
  if (activeGuards.length) startSampling();
  for (const guard of activeGuards) {
    const { button } = guard;
    if (!button.contains(/** @type {Node} */ (target)) && target !== button.parentElement) continue;
    const { left, right, top, bottom } = button.getBoundingClientRect();
    if (clientX < left || clientX > right || clientY < top || clientY > bottom) continue;
    guard.sample(0); // it may have moved since the last sample
    if (guard.acceptsPointer) pressedButton = button;
    else showHint(button);
  }
}

/** @param {MouseEvent} event */
function handleClick(event) {
  const guard = guards.get(
    /** @type {Element} */ (event.target).closest("button") ?? document.body,
  );
  if (!guard) return;
  guard.sample(0);
  // `detail` counts consecutive clicks, and is 0 for a key.
  const wasAimed = event.detail === 1 && (pressedButton === guard.button || guard.acceptsPointer);
  if (guard.acceptsKey && (event.detail === 0 || wasAimed)) {
    document.querySelector(".confirmation-hint")?.remove();
    return;
  }
  event.preventDefault();
  event.stopPropagation();
  showHint(guard.button);
}

/** @param {Event} event */
function handleInput({ target }) {
  const form = /** @type {Element} */ (target).closest(FORM_SELECTOR);
  for (const guard of form ? findGuards(form) : []) {
    if (guard.button.closest(FORM_SELECTOR) === form) guard.markAsRead();
  }
}

function resampleAll() {
  for (const guard of findGuards()) guard.sample(0);
}

/** @param {KeyboardEvent | PointerEvent} event */
function trackKeyRepeat(event) {
  isEnterRepeating = event instanceof KeyboardEvent && event.repeat && event.key === "Enter";
}

for (const type of /** @type {const} */ (["keydown", "keyup", "pointerdown"])) {
  addEventListener(type, trackKeyRepeat, { capture: true });
}
addEventListener("pointerdown", handlePointerDown, { capture: true });
addEventListener("click", handleClick, { capture: true });
addEventListener("input", handleInput);
addEventListener("change", resampleAll);
// A hidden tab's timers are throttled, so it may take no sample before it is shown again.
document.addEventListener("visibilitychange", resampleAll);
