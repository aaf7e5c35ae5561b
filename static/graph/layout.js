/**
 * Node layout. Dagre ranks the nodes, but puts any number of siblings in one row, so a large group
 * of siblings is first packed into columns and passed to it as a single node.
 */

import { getBottom, getBounds, getRight } from "../ui/geometry.js";
import { layout as dagre, Graph } from "../vendor/dagre/dagre.js";
import { getEdgeKey } from "./team.js";

/** @import {Point, Rect} from "../ui/geometry.js" */
/** @import {Team} from "./team.js" */

/**
 * @typedef {{via: Point[], trunk?: Point}} Route `via` has the edge's waypoints, top down. `trunk`
 *   is the start of its vertical segment beside a column.
 * @typedef {{nodes: Map<string, Rect>, routes: Map<string, Route>}} Layout
 * @typedef {Layout & {width: number, height: number}} SizedLayout A layout whose origin is 0, 0.
 * @typedef {typeof STYLES.roomy} LayoutStyle
 */

export const CARD_HEIGHT = 96;
const CHIP_HEIGHT = 26;
const INDENT = 24;
const CHIPS_PER_COLUMN = 20;
const MIN_DENSE_AGENTS = 40;
const TARGET_ASPECT_RATIO = 1.8;

/** `leaves` and `branches` are the maximum numbers of such siblings in one row. */
const STYLES = {
  roomy: { width: 196, gap: 20, rank: 64, leaves: 5, branches: 8, chips: false, column: false },
  dense: { width: 136, gap: 10, rank: 44, leaves: 2, branches: 12, chips: true, column: false },
  column: { width: 240, gap: 16, rank: 28, leaves: 1, branches: 1, chips: false, column: true },
};

/** @param {Team} team @param {boolean} column Use a single indented column. @returns {Layout} */
export function computeLayout(team, column) {
  const isDense = team.ids.length >= MIN_DENSE_AGENTS;
  const style = column ? { ...STYLES.column, chips: isDense } : STYLES[isDense ? "dense" : "roomy"];
  const components = team.findComponents().map((ids) => layOutComponent(team, ids, style));
  return packRows(components, style);
}

/** @returns {Layout} */
const createEmptyLayout = () => ({ nodes: new Map(), routes: new Map() });

/** @param {string} id @param {number} width @param {number} height @returns {SizedLayout} */
function createNodeLayout(id, width, height) {
  return {
    ...createEmptyLayout(),
    nodes: new Map([[id, { x: 0, y: 0, width, height }]]),
    width,
    height,
  };
}

/** @param {Layout} target @param {Layout} part @param {number} dx @param {number} dy */
function mergeLayout(target, part, dx, dy) {
  /** @template {Point} P @param {P} point */
  const translate = (point) => ({ ...point, x: point.x + dx, y: point.y + dy });
  for (const [id, rect] of part.nodes) target.nodes.set(id, translate(rect));
  for (const [key, { via, trunk }] of part.routes) {
    target.routes.set(key, { via: via.map(translate), trunk: trunk && translate(trunk) });
  }
  return target;
}

/** @param {Layout} layout @returns {SizedLayout} */
function normalizeLayout(layout) {
  const { x, y, width, height } = getBounds([...layout.nodes.values()]);
  return { ...mergeLayout(createEmptyLayout(), layout, -x, -y), width, height };
}

/**
 * Lays out connected agents.
 * @param {Team} team
 * @param {string[]} ids
 * @param {LayoutStyle} style
 * @returns {SizedLayout}
 */
function layOutComponent(team, ids, style) {
  if (ids.length === 1) return createNodeLayout(ids[0], style.width, CARD_HEIGHT);

  // Each unit is one dagre node: an agent, or a block identified by its first member's id.
  /** @type {Map<string, {box: SizedLayout, members: string[], trunks?: Point[]}>} */
  const units = new Map();
  const placedIds = new Set();
  for (const id of ids) {
    if (placedIds.has(id)) continue;
    const siblings = id === ids[0] ? null : findPackedSiblings(team, id, style);
    const unit = siblings
      ? { ...packColumns(team, siblings, style), members: siblings }
      : { box: createNodeLayout(id, style.width, CARD_HEIGHT), members: [id] };
    units.set(id, unit);
    for (const nodeId of unit.box.nodes.keys()) placedIds.add(nodeId);
  }

  const graph = new Graph().setGraph({ nodesep: style.gap, ranksep: style.rank, edgesep: 24 });
  /** @param {string} id */
  const getParentUnits = (id) => team.getParents(id).filter((parent) => units.has(parent));
  // Dagre stores nodes in an object, which would order integer-like ids first.
  /** @param {string} id */
  const toDagreId = (id) => `:${id}`;
  for (const [id, { box }] of units)
    graph.setNode(toDagreId(id), { width: box.width, height: box.height });
  for (const id of units.keys()) {
    for (const parent of getParentUnits(id)) graph.setEdge(toDagreId(parent), toDagreId(id), {});
  }
  dagre(graph);

  /** Half the height of each rank, by its center y. @type {Map<number, number>} */
  const halfHeights = new Map();
  for (const node of graph.nodes().map((id) => graph.node(id))) {
    halfHeights.set(node.y, Math.max(halfHeights.get(node.y) ?? 0, node.height / 2));
  }

  // Dagre orders siblings from right to left, so its x coordinates are negated.
  const layout = createEmptyLayout();
  for (const [id, { box, members, trunks }] of units) {
    const node = graph.node(toDagreId(id));
    // A single column aligns with its parent's left edge, as in a file tree.
    const isLeftAligned = style.column && trunks;
    const x = -node.x - (isLeftAligned ? style.width : box.width) / 2;
    const y = node.y - (halfHeights.get(node.y) ?? 0);
    mergeLayout(layout, box, x, y);
    for (const parent of getParentUnits(id)) {
      // Every second dagre point lies in a rank that the edge crosses.
      const via = graph
        .edge(toDagreId(parent), toDagreId(id))
        .points.slice(1, -1)
        .filter((_, index) => index % 2)
        .flatMap((point) => {
          const halfHeight = halfHeights.get(point.y) ?? 0;
          return [-halfHeight, halfHeight].map((dy) => ({ x: -point.x, y: point.y + dy }));
        })
        .sort((a, b) => a.y - b.y);
      members.forEach((member, index) => {
        const trunk = trunks && { x: x + trunks[index].x, y };
        layout.routes.set(getEdgeKey(parent, member), { via, trunk });
      });
    }
  }
  return normalizeLayout(layout);
}

/**
 * Returns the siblings to pack together with the agent `id`, or null.
 * @param {Team} team
 * @param {string} id
 * @param {LayoutStyle} style
 */
function findPackedSiblings(team, id, style) {
  if (!team.isIsolatedSubtree(id)) return null;
  /** @param {string} agent */
  const getParentsKey = (agent) => team.getParents(agent).toSorted().join();
  const branches = team
    .getChildren(team.getParents(id)[0])
    .filter(
      (sibling) => getParentsKey(sibling) === getParentsKey(id) && team.isIsolatedSubtree(sibling),
    );
  const leaves = branches.filter((sibling) => !team.getChildren(sibling).length);
  const innerNodeCount = branches.length - leaves.length;
  if (innerNodeCount > style.branches || (style.column && branches.length > 1)) return branches;
  return leaves.length > style.leaves && leaves.includes(id) ? leaves : null;
}

/**
 * Packs siblings into columns, each with a trunk at its left.
 * @param {Team} team
 * @param {string[]} ids
 * @param {LayoutStyle} style
 */
function packColumns(team, ids, style) {
  const chips = style.chips && ids.every((id) => !team.getChildren(id).length);
  const boxes = ids.map((id) =>
    chips
      ? createNodeLayout(id, style.width - INDENT, CHIP_HEIGHT)
      : layOutComponent(team, [...team.collectSubtrees([id])], style),
  );
  const gap = chips ? 4 : 20;
  const columnPitch = INDENT + Math.max(...boxes.map((box) => box.width)) + style.gap;
  const totalHeight = boxes.reduce((sum, box) => sum + box.height + gap, 0);
  const idealColumnCount = Math.sqrt((totalHeight * TARGET_ASPECT_RATIO) / columnPitch);
  const columnCount = chips
    ? Math.min(idealColumnCount, Math.ceil(ids.length / CHIPS_PER_COLUMN))
    : idealColumnCount;
  const rowCount = Math.ceil(
    ids.length / (style.column ? 1 : Math.max(1, Math.round(columnCount))),
  );

  const layout = createEmptyLayout();
  let y = 0;
  const trunks = boxes.map((box, index) => {
    const x = Math.floor(index / rowCount) * columnPitch;
    if (index % rowCount === 0) y = 0;
    mergeLayout(layout, box, x + INDENT, y);
    y += box.height + gap;
    return { x: x + INDENT / 2 - 2, y: 0 };
  });
  const bounds = getBounds([...layout.nodes.values()]);
  return { box: { ...layout, width: getRight(bounds), height: getBottom(bounds) }, trunks };
}

/**
 * Packs the connected components into rows.
 * @param {SizedLayout[]} boxes
 * @param {LayoutStyle} style
 */
function packRows(boxes, style) {
  const gap = style.gap * 2;
  const area = boxes.reduce((sum, box) => sum + (box.width + gap) * (box.height + gap), 0);
  const maxWidth = style.column ? 0 : Math.max(1200, Math.sqrt(area * TARGET_ASPECT_RATIO));
  const layout = createEmptyLayout();
  let [x, y, rowBottom] = [0, 0, 0];
  for (const box of boxes) {
    if (x && x + box.width > maxWidth) [x, y] = [0, rowBottom + gap];
    mergeLayout(layout, box, x, y);
    x += box.width + gap;
    rowBottom = Math.max(rowBottom, y + box.height);
  }
  return layout;
}
