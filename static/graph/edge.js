/** SVG paths for the graph's edges. */

import { getBottom, getBounds, getCenter, getRight } from "../ui/geometry.js";

/** @import {Point, Rect} from "../ui/geometry.js" */
/** @import {Route} from "./layout.js" */

const ARROW_GAP = 2; // between an arrow and its node
const CORNER_RADIUS = 6;
const LANE_OFFSET = 22; // separates the two edges of a cycle

/**
 * @param {Rect} from
 * @param {Rect} to
 * @param {Route} [route] Undefined after either node was dragged.
 */
export function buildEdgePath(from, to, { via, trunk } = { via: [] }) {
  const [a, b] = [getCenter(from), getCenter(to)];
  if (trunk) {
    const isTrunkBelow = trunk.x > from.x && trunk.x < from.x + LANE_OFFSET;
    const start = { x: isTrunkBelow ? trunk.x : a.x, y: getBottom(from) };
    const corner = `V${b.y - CORNER_RADIUS}q0 ${CORNER_RADIUS} ${CORNER_RADIUS} ${CORNER_RADIUS}H${to.x - ARROW_GAP}`;
    return buildVerticalCurve([start, ...via, trunk]) + corner;
  }
  if (to.y > getBottom(from)) {
    const end = { x: b.x, y: to.y - ARROW_GAP - CORNER_RADIUS };
    return `${buildVerticalCurve([{ x: a.x, y: getBottom(from) }, ...via, end])}v${CORNER_RADIUS}`;
  }
  if (from.y > getBottom(to)) {
    const lane = (via[0]?.x ?? a.x) < b.x - 1 ? -2 * LANE_OFFSET : 2 * LANE_OFFSET;
    const end = { x: b.x + lane, y: getBottom(to) + ARROW_GAP + CORNER_RADIUS };
    return `${buildVerticalCurve([{ x: a.x + lane, y: from.y }, ...via.toReversed(), end])}v${-CORNER_RADIUS}`;
  }
  const [x0, x1, dy] =
    a.x < b.x ? [getRight(from), to.x - ARROW_GAP, -8] : [from.x, getRight(to) + ARROW_GAP, 8];
  const middle = (x0 + x1) / 2;
  return `M${x0} ${a.y + dy}C${middle} ${a.y + dy} ${middle} ${b.y + dy} ${x1} ${b.y + dy}`;
}

/** A curve through `points`, with a vertical tangent at each. @param {Point[]} points */
function buildVerticalCurve(points) {
  const curves = points.slice(1).map((point, index) => {
    const middle = (points[index].y + point.y) / 2;
    return `C${points[index].x} ${middle} ${point.x} ${middle} ${point.x} ${point.y}`;
  });
  return `M${points[0].x} ${points[0].y}${curves.join("")}`;
}

/**
 * The path from a prerequisite to its dependent agent, routed around the nodes between them.
 * @param {Rect} from @param {Rect} to @param {Rect[]} nodeRects
 */
export function buildPrerequisitePath(from, to, nodeRects) {
  const [a, b] = [getCenter(from), getCenter(to)];
  if (from.y < getBottom(to) && to.y < getBottom(from)) {
    const offsetX = Math.sign(b.x - a.x) * LANE_OFFSET; // clear of the fold handles
    const controlY =
      Math.max(getBottom(from), getBottom(to)) +
      LANE_OFFSET +
      Math.min(Math.abs(b.x - a.x) / 16, LANE_OFFSET);
    return `M${a.x + offsetX} ${getBottom(from)}C${a.x + offsetX} ${controlY} ${b.x - offsetX} ${controlY} ${b.x - offsetX} ${getBottom(to) + ARROW_GAP}`;
  }
  if (from.x < getRight(to) && to.x < getRight(from)) {
    const column = getBounds([from, to]);
    const obstacles = nodeRects.filter(
      (node) =>
        node.x < getRight(column) && column.y < getBottom(node) && node.y < getBottom(column),
    );
    const detourX = getRight(getBounds(obstacles)) + CORNER_RADIUS;
    const cornerDy = Math.sign(b.y - a.y) * CORNER_RADIUS;
    const firstSegment = `M${getRight(from)} ${a.y}H${detourX}q${CORNER_RADIUS} 0 ${CORNER_RADIUS} ${cornerDy}`;
    return `${firstSegment}V${b.y - cornerDy}q0 ${cornerDy} ${-CORNER_RADIUS} ${cornerDy}H${getRight(to) + ARROW_GAP}`;
  }
  return buildEdgePath(from, to);
}
