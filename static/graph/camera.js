/** Pan, zoom and fit. */

import { startDrag } from "../ui/drag.js";
import { clamp, findFreeRects, getBottom, getCenter, getRight, maxBy } from "../ui/geometry.js";

/** @import {Point, Rect} from "../ui/geometry.js" */

const MARGIN = 24;
const MIN_SCALE = 0.1;
const MAX_SCALE = 2;
const MIN_AUTO_FIT_SCALE = 0.4; // keeps text legible
export const LOW_DETAIL_SCALE = 0.66; // below this, nodes show large names and no detail
const MIN_VIEWPORT_SIZE = 200;

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  /** Whether the user has panned or zoomed since the last fit. */
  isUserPositioned = false;
  /** @type {Rect[]} */
  obstacles = [];
  /** @type {Map<number, Point>} */
  #pointers = new Map();
  #canvas;
  #scene;

  /** @param {SVGSVGElement} canvas @param {SVGGElement} scene */
  constructor(canvas, scene) {
    this.#canvas = canvas;
    this.#scene = scene;
    canvas.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
  }

  /**
   * Fits `content` into the best area that no window covers.
   * @param {Rect} content
   * @param {Point} anchor Stays visible if `content` does not fit.
   * @param {{showAll?: boolean, animate?: boolean}} options
   */
  fit(content, anchor, { showAll = false, animate = true }) {
    const viewport = this.#findViewportFor(content);
    const fitScale = computeFitScale(viewport, content);
    // Tall content is fitted by its width, and scrolls.
    const isList = fitScale < LOW_DETAIL_SCALE && content.width * 3 < content.height;
    const minScale = showAll
      ? MIN_SCALE
      : isList
        ? Math.min(1, viewport.width / content.width)
        : MIN_AUTO_FIT_SCALE;
    const scale = Math.max(minScale, fitScale);
    /** @param {"x" | "y"} axis @param {"width" | "height"} size */
    const getOffset = (axis, size) => {
      const freeSpace = viewport[size] - content[size] * scale;
      const centeredOffset = viewport[size] / 2 - (anchor[axis] - content[axis]) * scale;
      return (
        viewport[axis] -
        content[axis] * scale +
        (freeSpace < 0 ? clamp(centeredOffset, freeSpace, 0) : freeSpace / 2)
      );
    };
    this.#setTransform(getOffset("x", "width"), getOffset("y", "height"), scale, animate);
    this.isUserPositioned = false;
  }

  /** Returns the scale at which all of `content` is visible. @param {Rect} content */
  getFitScale(content) {
    return computeFitScale(this.#findViewportFor(content), content);
  }

  /** Pans by the minimum that makes `rect`, in scene coordinates, visible. @param {Rect} rect */
  revealRect(rect) {
    const viewport = this.#findViewport((free) => free.width * free.height);
    const { scale } = this;
    const x = clamp(
      this.x,
      viewport.x - rect.x * scale,
      getRight(viewport) - getRight(rect) * scale,
    );
    const y = clamp(
      this.y,
      viewport.y - rect.y * scale,
      getBottom(viewport) - getBottom(rect) * scale,
    );
    if (Math.hypot(x - this.x, y - this.y) > 1) this.#setTransform(x, y, scale, true);
  }

  /** @param {number} factor @param {Point} [origin] The point that stays fixed. */
  zoom(factor, origin) {
    const fixedPoint = origin ?? getCenter(this.#findViewport((free) => free.width * free.height));
    const scale = clamp(this.scale * factor, MIN_SCALE, MAX_SCALE);
    const ratio = scale / this.scale;
    const [x, y] = [
      fixedPoint.x - (fixedPoint.x - this.x) * ratio,
      fixedPoint.y - (fixedPoint.y - this.y) * ratio,
    ];
    this.#setTransform(x, y, scale, !origin);
  }

  /** One pointer pans, and two pinch. @param {PointerEvent} downEvent */
  startPan(downEvent) {
    if (downEvent.isPrimary) this.#pointers.clear();
    const start = this.#toCanvasPoint(downEvent);
    this.#pointers.set(downEvent.pointerId, start);
    const handleMove = (/** @type {number} */ dx, /** @type {number} */ dy) => {
      const previous = this.#pointers.get(downEvent.pointerId) ?? start;
      const current = { x: start.x + dx, y: start.y + dy };
      this.#pointers.set(downEvent.pointerId, current);
      const other = [...this.#pointers.values()].find((point) => point !== current);
      if (other)
        this.zoom(getDistance(current, other) / (getDistance(previous, other) || 1), other);
      else this.#pan(current.x - previous.x, current.y - previous.y);
    };
    startDrag(downEvent, handleMove, () => this.#pointers.delete(downEvent.pointerId));
  }

  /**
   * Scrolling pans. With Ctrl or ⌘, which is also how a trackpad pinch is reported, it zooms.
   * @param {WheelEvent} event
   */
  #handleWheel(event) {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) {
      this.zoom(Math.exp(-clamp(event.deltaY, -25, 25) / 120), this.#toCanvasPoint(event));
    } else {
      this.#pan(-event.deltaX, -event.deltaY);
    }
  }

  /** @param {number} dx @param {number} dy */
  #pan(dx, dy) {
    this.#setTransform(this.x + dx, this.y + dy, this.scale, false);
  }

  /** @param {MouseEvent} event */
  #toCanvasPoint(event) {
    const canvasRect = this.#canvas.getBoundingClientRect();
    return { x: event.clientX - canvasRect.x, y: event.clientY - canvasRect.y };
  }

  /** Of the areas that allow the same scale, returns the largest. @param {Rect} content */
  #findViewportFor(content) {
    return this.#findViewport(
      (rect) => computeFitScale(rect, content) + (rect.width * rect.height) / 1e9,
    );
  }

  /** @param {(rect: Rect) => number} getScore */
  #findViewport(getScore) {
    const { width, height } = this.#canvas.getBoundingClientRect();
    const canvasArea = { x: 0, y: 0, width, height };
    const free = findFreeRects(canvasArea, this.obstacles).filter(
      (rect) => Math.min(rect.width, rect.height) >= MIN_VIEWPORT_SIZE,
    );
    return maxBy(free.map(insetRect), getScore) ?? insetRect(canvasArea);
  }

  /** @param {number} x @param {number} y @param {number} scale @param {boolean} animate */
  #setTransform(x, y, scale, animate) {
    // On its own compositing layer the scene pans without repainting, but blurs if scaled.
    this.#scene.classList.toggle("panning", !animate && scale === this.scale);
    Object.assign(this, { x, y, scale, isUserPositioned: true });
    this.#scene.classList.toggle("glide", animate);
    this.#scene.classList.toggle("far", scale < LOW_DETAIL_SCALE);
    this.#scene.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`;
  }
}

/** @param {Rect} viewport @param {Rect} content */
const computeFitScale = (viewport, content) =>
  Math.min(1, viewport.width / content.width, viewport.height / content.height);

/** @param {Point} a @param {Point} b */
const getDistance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** The bottom margin is larger, for the graph's buttons. @param {Rect} rect */
const insetRect = ({ x, y, width, height }) => ({
  x: x + MARGIN,
  y: y + MARGIN,
  width: width - 2 * MARGIN,
  height: height - 3.5 * MARGIN,
});
