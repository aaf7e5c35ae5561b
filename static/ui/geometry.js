/** Rectangles, for the graph and the windows. */

/** @typedef {{x: number, y: number}} Point */
/** @typedef {Point & {width: number, height: number}} Rect */

/** The same breakpoint as the style sheets use for phones. */
export const narrowViewport = matchMedia("(max-width: 720px)");

/** @type {Record<string, Point | undefined>} */
export const ARROW_DIRECTIONS = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

/**
 * Returns `min` if it exceeds `max`.
 * @param {number} value
 * @param {number} min
 * @param {number} max
 */
export const clamp = (value, min, max) => Math.max(min, Math.min(max, value));

/** @param {Rect} rect */
export const getRight = (rect) => rect.x + rect.width;

/** @param {Rect} rect */
export const getBottom = (rect) => rect.y + rect.height;

/** @param {Rect} rect @returns {Point} */
export const getCenter = (rect) => ({ x: rect.x + rect.width / 2, y: rect.y + rect.height / 2 });

/** @param {Rect[]} rects @returns {Rect} */
export function getBounds(rects) {
  const x = Math.min(...rects.map((rect) => rect.x));
  const y = Math.min(...rects.map((rect) => rect.y));
  const width = Math.max(...rects.map(getRight)) - x;
  return { x, y, width, height: Math.max(...rects.map(getBottom)) - y };
}

/**
 * Returns the maximal rectangles of `area` that overlap none of `obstacles`.
 * @param {Rect} area
 * @param {Rect[]} obstacles
 */
export function findFreeRects(area, obstacles) {
  let freeRects = [area];
  for (const obstacle of obstacles) {
    const parts = freeRects.flatMap((rect) => subtractRect(rect, obstacle));
    freeRects = parts.filter(
      (part, i) =>
        !parts.some(
          (other, j) => containsRect(other, part) && (j < i || !containsRect(part, other)),
        ),
    );
  }
  return freeRects;
}

/** @param {Rect} a @param {Rect} b */
const containsRect = (a, b) =>
  a.x <= b.x && a.y <= b.y && getRight(a) >= getRight(b) && getBottom(a) >= getBottom(b);

/** @param {Rect} a @param {Rect} b */
export const rectsOverlap = (a, b) =>
  a.x < getRight(b) && b.x < getRight(a) && a.y < getBottom(b) && b.y < getBottom(a);

/** @param {Rect} rect @param {Rect} hole */
function subtractRect(rect, hole) {
  if (!rectsOverlap(rect, hole)) return [rect];
  return [
    { ...rect, width: hole.x - rect.x },
    { ...rect, height: hole.y - rect.y },
    { ...rect, x: getRight(hole), width: getRight(rect) - getRight(hole) },
    { ...rect, y: getBottom(hole), height: getBottom(rect) - getBottom(hole) },
  ].filter((part) => part.width > 0 && part.height > 0);
}

/** @template T @param {T[]} items @param {(item: T) => number} getScore @returns {T | undefined} */
export const maxBy = (items, getScore) => items.toSorted((a, b) => getScore(b) - getScore(a))[0];
