/** Manages the open windows: their stacking order, positions and persistence. */

import { loadSetting, saveSetting } from "../state/storage.js";
import { h } from "../ui/dom.js";
import { maxBy, narrowViewport } from "../ui/geometry.js";
import { WindowFrame } from "./frame.js";
import { windowKinds } from "./kinds.js";
import { clampRect, moveOrResizeRect, tileWindows } from "./tiling.js";

/** @import {Command} from "../ui/commands.js" */
/** @import {Rect} from "../ui/geometry.js" */
/** @import {WindowContent} from "../ui/intents.js" */
/** @import {WindowState} from "./frame.js" */

/**
 * The content behind the windows.
 * @typedef {object} Backdrop
 * @property {(hasLayoutChanged: boolean) => void} onLayout The flag is true after a window opened,
 *   closed or moved.
 * @property {() => void} focus
 */

/** @param {WindowContent} content */
const getWindowKey = ({ kind, attributes }) =>
  JSON.stringify([kind, Object.entries(attributes).sort()]);

export class WindowManager {
  element = h("div", { class: "windows" });
  taskbar = h("div", { class: "tasks", role: "group", "aria-label": "Windows" });
  /** @type {WindowFrame[]} In opening order, as are the tiles and the taskbar. */
  #frames = [];
  #project = "";
  #area = { x: 0, y: 0, width: 0, height: 0 };
  #backdrop;

  /** @param {Backdrop} backdrop */
  constructor(backdrop) {
    this.#backdrop = backdrop;
    new ResizeObserver(() => this.#updateLayout(false)).observe(this.element);
  }

  restoreWindows() {
    for (const state of loadSetting("windows", /** @type {WindowState[]} */ ([])))
      this.#addFrame(state);
  }

  /** The frames of the selected project's tab, including hidden ones. */
  get projectFrames() {
    return this.#frames.filter(
      ({ state }) => (state.attributes.project ?? this.#project) === this.#project,
    );
  }

  get #openFrames() {
    return this.projectFrames.filter(({ state }) => !state.hidden);
  }

  get frontFrame() {
    return maxBy(this.#openFrames, ({ state }) => state.z);
  }

  /** Whether the front window fills the whole area. */
  get isBackdropCovered() {
    const { frontFrame } = this;
    return frontFrame !== undefined && (frontFrame.state.maximised || narrowViewport.matches);
  }

  /** The rectangles that the graph must avoid. */
  get obstacles() {
    return narrowViewport.matches ? [] : this.#openFrames.map(({ rect }) => rect);
  }

  /** @param {string} slug */
  showProject(slug) {
    this.#project = slug;
    this.#updateLayout(false);
  }

  /** @param {WindowContent} content */
  open(content) {
    const frame =
      this.#frames.find(({ state }) => getWindowKey(state) === getWindowKey(content)) ??
      this.#addFrame({ ...content, rect: null, hidden: false, maximised: false, z: 0 });
    if (frame) this.#activateFrame(frame);
  }

  /** @param {WindowFrame} frame */
  raise(frame) {
    if (frame === this.frontFrame) return;
    this.#moveToFront(frame);
    this.#saveWindows();
    this.#updateLayout(false);
  }

  /** Handles a click on the frame's taskbar button. @param {WindowFrame} frame */
  toggle(frame) {
    if (frame === this.frontFrame) this.hide(frame);
    else this.#activateFrame(frame);
  }

  /** @param {WindowFrame} frame */
  hide(frame) {
    frame.state.hidden = true;
    this.#handleFrameLeft(true);
  }

  /** @param {WindowFrame} frame */
  close(frame) {
    const hadFocus = frame.element.contains(document.activeElement);
    this.#frames = this.#frames.filter((other) => other !== frame);
    frame.remove();
    this.#handleFrameLeft(hadFocus);
  }

  /** @param {WindowFrame} frame */
  toggleMaximised(frame) {
    frame.state.maximised = !frame.state.maximised;
    this.#moveToFront(frame);
    this.commitLayout();
  }

  /**
   * @param {WindowFrame} frame
   * @param {Rect} startRect
   * @param {string} sides
   * @param {number} dx
   * @param {number} dy
   */
  moveOrResize(frame, startRect, sides, dx, dy) {
    if (this.isBackdropCovered) return;
    // Pin the other windows, so that they are not tiled again.
    for (const other of this.#openFrames) other.state.rect ??= other.rect;
    frame.state.rect = moveOrResizeRect(startRect, sides, dx, dy, this.#area);
    this.#positionFrames();
  }

  /** Saves the layout, and refits the graph. */
  commitLayout() {
    this.#saveWindows();
    this.#updateLayout(true);
  }

  /** Restores a maximised window or, on a narrow viewport, hides every window. */
  revealBackdrop() {
    for (const { state } of this.#openFrames) {
      state.maximised = false;
      state.hidden = narrowViewport.matches;
    }
    this.commitLayout();
  }

  /** @returns {Command[]} */
  createCommands() {
    const hasFrontFrame = () => this.frontFrame !== undefined;
    /** @param {(frame: WindowFrame) => void} action */
    const bindToFrontFrame = (action) => ({
      when: hasFrontFrame,
      run: () => this.frontFrame && action.call(this, this.frontFrame),
    });
    const hasFrames = () => this.projectFrames.length > 0;
    return [
      {
        id: "windows.tile",
        title: "Tile windows",
        icon: "tile",
        keys: "Chord+A",
        when: hasFrames,
        run: () => this.#tileAll(),
      },
      {
        id: "windows.next",
        title: "Next window",
        icon: "chevron-right",
        keys: "Chord+J",
        when: hasFrames,
        run: () => this.#focusNext(),
      },
      {
        id: "windows.maximise",
        title: "Maximise or restore the window",
        icon: "maximise",
        keys: "Chord+M",
        ...bindToFrontFrame(this.toggleMaximised),
      },
      {
        id: "windows.hide",
        title: "Hide the window",
        icon: "minus",
        keys: "Chord+H",
        ...bindToFrontFrame(this.hide),
      },
      {
        id: "windows.close",
        title: "Close the window",
        icon: "close",
        keys: "Chord+W",
        ...bindToFrontFrame(this.close),
      },
    ];
  }

  #tileAll() {
    for (const { state } of this.projectFrames)
      Object.assign(state, { rect: null, maximised: false });
    this.commitLayout();
  }

  /** If the focus is outside the front window, focuses that window first. */
  #focusNext() {
    const { projectFrames, frontFrame } = this;
    const step = frontFrame?.element.contains(document.activeElement) ? 1 : 0;
    this.#activateFrame(
      projectFrames[
        frontFrame ? (projectFrames.indexOf(frontFrame) + step) % projectFrames.length : 0
      ],
    );
  }

  /** @param {WindowState} state */
  #addFrame(state) {
    const kind = windowKinds.get(state.kind);
    if (!kind) return undefined;
    const frame = new WindowFrame(this, kind, state);
    this.#frames.push(frame);
    frame.render({ listed: false, visible: false, front: false });
    this.element.append(frame.element);
    this.taskbar.append(frame.taskbarButton);
    frame.watchHeading();
    return frame;
  }

  /** @param {WindowFrame} frame */
  #activateFrame(frame) {
    frame.state.hidden = false;
    this.#moveToFront(frame);
    this.commitLayout();
    frame.taskbarButton.scrollIntoView({ block: "nearest", inline: "nearest" });
    frame.focus();
  }

  /** @param {WindowFrame} frame */
  #moveToFront(frame) {
    const others = this.#frames.filter((other) => other !== frame);
    others.sort((a, b) => a.state.z - b.state.z);
    [...others, frame].forEach(({ state }, index) => {
      state.z = index + 1;
    });
    for (const other of this.#openFrames) if (other !== frame) other.state.maximised = false;
  }

  /**
   * Runs after a window is hidden or closed. A narrow viewport returns to the graph.
   * @param {boolean} refocus
   */
  #handleFrameLeft(refocus) {
    if (narrowViewport.matches && refocus) this.revealBackdrop();
    else this.commitLayout();
    if (refocus) (this.frontFrame ?? this.#backdrop).focus();
  }

  #saveWindows() {
    saveSetting(
      "windows",
      this.#frames.map(({ state }) => state),
    );
  }

  /** @param {boolean} hasLayoutChanged */
  #updateLayout(hasLayoutChanged) {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!width) return;
    this.#area = { x: 0, y: 0, width, height };
    this.#positionFrames();
    this.#backdrop.onLayout(hasLayoutChanged);
  }

  #positionFrames() {
    const { projectFrames, frontFrame, isBackdropCovered } = this;
    const openFrames = this.#openFrames;
    const tiledFrames = openFrames.filter(({ state }) => !state.rect);
    /** @type {Rect[]} */
    const occupiedRects = [];
    for (const frame of openFrames) {
      if (!frame.state.rect) continue;
      frame.rect = clampRect(frame.state.rect, this.#area);
      occupiedRects.push(frame.rect);
    }
    tileWindows(tiledFrames.length, this.#area, occupiedRects).forEach((rect, index) => {
      tiledFrames[index].rect = rect;
    });
    for (const frame of this.#frames) {
      const visible = isBackdropCovered ? frame === frontFrame : openFrames.includes(frame);
      frame.render({ listed: projectFrames.includes(frame), visible, front: frame === frontFrame });
    }
  }
}
