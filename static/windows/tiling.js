/** Default window positions: tiled at the right, leaving space for the graph. */

import { clamp, findFreeRects, getRight, maxBy } from "../ui/geometry.js";

/** @import {Rect} from "../ui/geometry.js" */

export const MIN_WIDTH = 320;
export const MIN_HEIGHT = 240;
const GAP = 8;
const DEFAULT_WIDTH = 500;
const COMPACT_WIDTH = 400;
const PREFERRED_HEIGHT = 340;
const GRAPH_WIDTH = 400;
const CASCADE_OFFSET = 28;

/** @param {number} count @param {Rect} container @param {Rect[]} occupiedRects @returns {Rect[]} */
export function tileWindows(count, container, occupiedRects) {
  const usable = findFreeRects(container, occupiedRects).filter(
    (rect) => rect.width >= MIN_WIDTH + 2 * GAP && rect.height >= MIN_HEIGHT + 2 * GAP,
  );
  const area = maxBy(usable, (rect) => rect.width * rect.height) ?? container;
  /**
   * The number of cells of `size` that fit in `length`.
   * @param {number} length
   * @param {number} size
   */
  const countFitting = (length, size) => Math.max(1, Math.floor((length - GAP) / (size + GAP)));
  const availableWidth = area.width - GRAPH_WIDTH;

  // Each grid is denser than the previous one; the last also covers the graph's area.
  const grids = [
    [countFitting(availableWidth - GRAPH_WIDTH / 2, DEFAULT_WIDTH), 1],
    [
      countFitting(availableWidth - GRAPH_WIDTH / 2, DEFAULT_WIDTH),
      countFitting(area.height, PREFERRED_HEIGHT),
    ],
    [countFitting(availableWidth, MIN_WIDTH), countFitting(area.height, PREFERRED_HEIGHT)],
    [countFitting(availableWidth, MIN_WIDTH), countFitting(area.height, MIN_HEIGHT)],
    [countFitting(area.width, MIN_WIDTH), countFitting(area.height, MIN_HEIGHT)],
  ];
  const [maxColumns, rowCount] =
    grids.find(([gridColumns, gridRows]) => gridColumns * gridRows >= count) ?? grids[4];
  const cellCount = Math.min(count, maxColumns * rowCount);
  const columnCount = Math.ceil(cellCount / rowCount);
  const maxWidth = columnCount > 1 && rowCount > 1 ? COMPACT_WIDTH : DEFAULT_WIDTH;
  const width = clamp(Math.floor((availableWidth - GAP) / columnCount) - GAP, MIN_WIDTH, maxWidth);

  /** @type {Rect[]} */
  const cells = [];
  for (let column = 0; column < columnCount; column++) {
    const cellsInColumn = Math.floor((cellCount - cells.length) / (columnCount - column));
    const height = Math.floor((area.height - GAP) / cellsInColumn) - GAP;
    const x = getRight(area) - (column + 1) * (width + GAP);
    for (let row = 0; row < cellsInColumn; row++) {
      cells.push({ x, y: area.y + GAP + row * (height + GAP), width, height });
    }
  }
  return Array.from({ length: count }, (_, index) => {
    const cell = cells[index % cellCount];
    const offset = Math.floor(index / cellCount) * CASCADE_OFFSET;
    return clampRect({ ...cell, x: cell.x - offset, y: cell.y + offset }, container);
  });
}

/**
 * Moves and shrinks `rect` so that it lies inside `container`.
 * @param {Rect} rect
 * @param {Rect} container
 */
export function clampRect(rect, container) {
  const width = Math.min(rect.width, container.width);
  const height = Math.min(rect.height, container.height);
  const x = clamp(rect.x, 0, container.width - width);
  return { x, y: clamp(rect.y, 0, container.height - height), width, height };
}

/**
 * Moves the `sides` (`n`, `e`, `s`, `w`) of `rect`, or the whole of it if `sides` is empty.
 * @param {Rect} rect
 * @param {string} sides
 * @param {number} dx
 * @param {number} dy
 * @param {Rect} container
 */
export function moveOrResizeRect(rect, sides, dx, dy, container) {
  if (!sides) return clampRect({ ...rect, x: rect.x + dx, y: rect.y + dy }, container);
  let [left, top, right, bottom] = [rect.x, rect.y, rect.x + rect.width, rect.y + rect.height];
  if (sides.includes("w")) left = clamp(left + dx, 0, right - MIN_WIDTH);
  if (sides.includes("n")) top = clamp(top + dy, 0, bottom - MIN_HEIGHT);
  if (sides.includes("e")) right = clamp(right + dx, left + MIN_WIDTH, container.width);
  if (sides.includes("s")) bottom = clamp(bottom + dy, top + MIN_HEIGHT, container.height);
  return { x: left, y: top, width: right - left, height: bottom - top };
}
