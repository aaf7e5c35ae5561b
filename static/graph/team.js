/** A team's topology: the directed graph of parents and children. */

/** @import {Edge} from "../api/schema.d.ts" */

export class Team {
  /** @type {Map<string, string[]>} */
  #children = new Map();
  /** @type {Map<string, string[]>} */
  #parents = new Map();
  /**
   * @type {string[]} Agents without parents, and the first of each cycle that those cannot reach.
   */
  roots;

  /** @param {string[]} ids @param {Edge[]} edges @param {string[]} [roots] */
  constructor(ids, edges, roots) {
    const idSet = new Set(ids);
    this.ids = ids;
    this.edges = edges.filter(
      ({ parent, child }) => parent !== child && idSet.has(parent) && idSet.has(child),
    );
    for (const { parent, child } of this.edges) {
      this.#children.set(parent, [...this.getChildren(parent), child]);
      this.#parents.set(child, [...this.getParents(child), parent]);
    }
    this.roots = roots ?? this.#findRoots();
  }

  /** @param {string} id */
  getChildren = (id) => this.#children.get(id) ?? [];

  /** @param {string} id */
  getParents = (id) => this.#parents.get(id) ?? [];

  /**
   * Returns `startIds` and their descendants, depth first, without descending into `folded`.
   * @param {string[]} startIds
   * @param {Set<string>} [folded]
   */
  collectSubtrees(startIds, folded) {
    return findReachable(startIds, (id) => (folded?.has(id) ? [] : this.getChildren(id)));
  }

  /**
   * Returns the subgraph that stays visible when the agents in `folded` are folded.
   * @param {Set<string>} folded
   */
  collapse(folded) {
    return new Team([...this.collectSubtrees(this.roots, folded)], this.edges, this.roots);
  }

  /** Returns the weakly connected components. */
  findComponents() {
    /** @type {string[][]} */
    const components = [];
    for (const root of this.roots) {
      if (components.some((component) => component.includes(root))) continue;
      const connectedIds = findReachable([root], (id) => [
        ...this.getChildren(id),
        ...this.getParents(id),
      ]);
      components.push(this.ids.filter((id) => connectedIds.has(id)));
    }
    return components;
  }

  /**
   * Whether `id` is not a root and each of its descendants has exactly one parent.
   * @param {string} id
   * @returns {boolean}
   */
  isIsolatedSubtree(id) {
    return (
      !this.roots.includes(id) &&
      this.getChildren(id).every(
        (child) => this.getParents(child).length === 1 && this.isIsolatedSubtree(child),
      )
    );
  }

  #findRoots() {
    const roots = this.ids.filter((id) => !this.getParents(id).length);
    let reached = this.collectSubtrees(roots);
    for (const id of this.ids) {
      if (reached.has(id)) continue;
      const subtree = this.collectSubtrees([id]);
      if ([...findReachable([id], this.getParents)].some((ancestor) => !subtree.has(ancestor)))
        continue;
      roots.push(id);
      reached = this.collectSubtrees(roots);
    }
    return roots;
  }
}

/** @param {string[]} startIds @param {(id: string) => string[]} getNeighbors */
function findReachable(startIds, getNeighbors) {
  /** @type {Set<string>} */
  const visited = new Set();
  /** @param {string} id */
  const visit = (id) => {
    if (visited.has(id)) return;
    visited.add(id);
    getNeighbors(id).forEach(visit);
  };
  startIds.forEach(visit);
  return visited;
}

/** @param {string | null} parent @param {string | null} child */
export const getEdgeKey = (parent, child) => `${parent}>${child}`;
