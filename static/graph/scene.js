/** The nodes and edges of one team topology. A topology change creates a new scene. */

import { createSvg, setAttributes, setChildren } from "../ui/dom.js";
import { getBounds, getCenter, maxBy } from "../ui/geometry.js";
import { buildEdgePath, buildPrerequisitePath } from "./edge.js";
import { computeLayout } from "./layout.js";
import { FoldHandle, GraphNode } from "./node.js";
import { getEdgeKey } from "./team.js";

/** @import {Point} from "../ui/geometry.js" */
/** @import {Agent, Task} from "../state/types.js" */
/** @import {Team} from "./team.js" */

export class Scene {
  /** @type {Map<string, GraphNode>} */
  nodes = new Map();
  /** @type {Map<string, FoldHandle>} */
  foldHandles = new Map();
  /** @type {Map<string, SVGPathElement>} */
  #edges = new Map();
  #idleEdgeLayer = createSvg("g");
  #activeEdgeLayer = createSvg("g"); // above the idle edges, which may share a trunk
  #prerequisiteLayer = createSvg("g");
  /** @type {string[]} Edge keys, from a prerequisite's agent to the dependent agent. */
  #prerequisiteKeys = [];
  #team;
  #routes;

  /**
   * @param {Team} team
   * @param {Set<string>} folded
   * @param {Map<string, Point>} draggedPositions
   * @param {boolean} column
   */
  constructor(team, folded, draggedPositions, column) {
    this.isColumn = column;
    this.#team = team.collapse(folded);
    const { nodes, routes } = computeLayout(this.#team, column);
    this.#routes = routes;
    for (const [id, rect] of nodes) this.nodes.set(id, new GraphNode(id, rect));
    for (const [id, node] of this.nodes) {
      const hiddenIds = folded.has(id)
        ? [...team.collectSubtrees([id])].filter((to) => !nodes.has(to))
        : [];
      const isFoldable = team.getChildren(id).length && !node.isChip;
      if (hiddenIds.length || isFoldable) this.foldHandles.set(id, new FoldHandle(node, hiddenIds));
    }
    for (const { parent, child } of this.#team.edges) {
      const path = createSvg("path", { class: "edge", "data-parent": parent, "data-child": child });
      this.#edges.set(getEdgeKey(parent, child), this.#idleEdgeLayer.appendChild(path));
      this.#renderEdge(parent, child);
    }
    for (const [id, to] of draggedPositions) this.moveNode(id, to);
    const nodeElements = [...this.nodes.values()].map((node) => node.element);
    this.layers = [
      this.#idleEdgeLayer,
      this.#activeEdgeLayer,
      this.#prerequisiteLayer,
      createSvg("g", {}, nodeElements),
    ];
  }

  get bounds() {
    return getBounds([...this.nodes.values()].map((node) => node.rect));
  }

  /** @param {ReadonlyMap<string, Agent>} agents */
  renderAgents(agents) {
    for (const [id, agent] of agents) this.nodes.get(id)?.render(agent);
    for (const handle of this.foldHandles.values()) handle.render(agents);
  }

  /** @param {ReadonlyMap<string, Task>} unfinishedTasks @param {string} slug */
  renderTasks(unfinishedTasks, slug) {
    const tasks = [...unfinishedTasks.values()].filter(({ project }) => project === slug);
    this.#markActiveEdges(new Set(tasks.map((task) => getEdgeKey(task.sender, task.agent))));
    const running = Map.groupBy(
      tasks.filter(({ state }) => state === "running"),
      ({ agent }) => agent,
    );
    for (const [id, node] of this.nodes) node.setRunningCount(running.get(id)?.length ?? 0);
    const prerequisiteKeys = tasks.flatMap(({ agent, after }) =>
      after.flatMap((id) =>
        unfinishedTasks.has(id) ? getEdgeKey(unfinishedTasks.get(id)?.agent ?? "", agent) : [],
      ),
    );
    if (String(prerequisiteKeys) === String(this.#prerequisiteKeys)) return;
    this.#prerequisiteKeys = prerequisiteKeys;
    this.#renderPrerequisites();
  }

  /** @param {Set<string>} keys The edges that have an unfinished dispatch. */
  #markActiveEdges(keys) {
    for (const [key, path] of this.#edges) {
      const isActive = keys.has(key);
      if (isActive === path.hasAttribute("data-active")) continue;
      (isActive ? this.#activeEdgeLayer : this.#idleEdgeLayer).append(
        setAttributes(path, { "data-active": isActive }),
      );
    }
  }

  #renderPrerequisites() {
    const paths = [...new Set(this.#prerequisiteKeys)].map((key) => {
      const [prerequisite, dependent] = key.split(">");
      const [from, to] = [this.nodes.get(prerequisite), this.nodes.get(dependent)];
      if (!from || !to || from === to) return null;
      const attributes = {
        class: "wait",
        d: buildPrerequisitePath(
          from.rect,
          to.rect,
          [...this.nodes.values()].map(({ rect }) => rect),
        ),
        "data-first": prerequisite,
        "data-then": dependent,
      };
      return createSvg(
        "path",
        attributes,
        createSvg("title", {}, `${dependent} waits for ${prerequisite}`),
      );
    });
    setChildren(this.#prerequisiteLayer, paths);
  }

  /** @param {string} id @param {Point} position */
  moveNode(id, position) {
    this.nodes.get(id)?.moveTo(position.x, position.y);
    const pairs = [
      ...this.#team.getParents(id).map((parent) => [parent, id]),
      ...this.#team.getChildren(id).map((child) => [id, child]),
    ];
    for (const [parent, child] of pairs) {
      this.#routes.delete(getEdgeKey(parent, child));
      this.#renderEdge(parent, child);
    }
    this.#renderPrerequisites();
  }

  /**
   * Returns the nearest node in `direction`, preferring those closest to its axis.
   * @param {GraphNode} from
   * @param {Point} direction
   */
  findNeighbor(from, direction) {
    const start = getCenter(from.rect);
    const candidates = [...this.nodes.values()].map((node) => {
      const [dx, dy] = [getCenter(node.rect).x - start.x, getCenter(node.rect).y - start.y];
      return {
        node,
        ahead: dx * direction.x + dy * direction.y,
        aside: Math.abs(dx * direction.y + dy * direction.x),
      };
    });
    // Vertical movement reaches any rank; horizontal movement stays near the row.
    const candidatesAhead = candidates.filter(
      ({ ahead, aside }) => ahead > (direction.x ? aside : 20),
    );
    return maxBy(candidatesAhead, ({ ahead, aside }) => -ahead - aside * (direction.x ? 4 : 0.5))
      ?.node;
  }

  /** @param {string} parent @param {string} child */
  #renderEdge(parent, child) {
    const key = getEdgeKey(parent, child);
    const [from, to] = [this.nodes.get(parent), this.nodes.get(child)];
    if (!from || !to) return;
    this.#edges
      .get(key)
      ?.setAttribute("d", buildEdgePath(from.rect, to.rect, this.#routes.get(key)));
  }
}
