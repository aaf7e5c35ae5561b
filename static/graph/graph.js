/** `<agent-graph project="slug">`: a project's agents, live. */

import { renderScheduleBadges } from "../schedules/badges.js";
import { loadSetting, saveSetting } from "../state/storage.js";
import { getState, watchState } from "../state/store.js";
import { addCommands, createCommandButton } from "../ui/commands.js";
import { Component, createSvg, h, setChildren } from "../ui/dom.js";
import { startDrag } from "../ui/drag.js";
import { ARROW_DIRECTIONS, getBounds, getCenter, narrowViewport } from "../ui/geometry.js";
import { openChat } from "../ui/intents.js";
import { openAgentMenu } from "./agent-menu.js";
import { Camera, LOW_DETAIL_SCALE } from "./camera.js";
import { computeLayout } from "./layout.js";
import { Scene } from "./scene.js";
import { Team } from "./team.js";

/** @import {Command} from "../ui/commands.js" */
/** @import {Point, Rect} from "../ui/geometry.js" */
/** @import {GraphNode} from "./node.js" */

const ZOOM_STEP = 1.25;
const KEYBOARD_STEP_PX = 16;
const MAX_COLUMN_AGENTS = 10;
const COLUMN_SCALE_THRESHOLD = 0.8; // below this scale, the column layout is considered

/** @param {string} id */
const createArrowhead = (id) =>
  createSvg(
    "marker",
    {
      id,
      viewBox: "-6 -4 8 8",
      markerWidth: 8,
      markerHeight: 8,
      markerUnits: "userSpaceOnUse",
      orient: "auto",
    },
    createSvg("path", { d: "M-5 -3 1 0-5 3Z" }),
  );

export class AgentGraph extends Component {
  #sceneElement = createSvg("g", { class: "scene" });
  #canvas = createSvg(
    "svg",
    { class: "canvas", role: "group", "aria-label": "Agent graph" },
    createSvg(
      "defs",
      {},
      createArrowhead("arrow"),
      createArrowhead("arrow-active"),
      createArrowhead("arrow-wait"),
    ),
    this.#sceneElement,
  );
  #camera = new Camera(this.#canvas, this.#sceneElement);
  #slug = "";
  #team = new Team([], []);
  /** @type {Set<string>} */
  #folded = new Set();
  /**
   * The positions of dragged nodes, for each of the two layouts.
   * @type {Record<"wide" | "column", Map<string, Point>>}
   */
  #draggedPositions = { wide: new Map(), column: new Map() };
  #scene = new Scene(this.#team, this.#folded, this.#draggedPositions.wide, false);
  /** @type {GraphNode | undefined} The only node in the tab order. */
  #currentNode;
  #highlightedId = "";

  /** @param {AbortSignal} signal */
  mount(signal) {
    this.#slug = this.getAttribute("project") ?? "";
    this.#loadLayout();
    const commands = this.#createCommands();
    addCommands(commands, signal);
    const buttons = commands.map(createCommandButton);
    setChildren(this, this.#canvas, h("div", { class: "graph-tools" }, buttons));
    this.#addListeners(signal);

    watchState(
      (state) => state.schedules,
      () => renderScheduleBadges(this.#scene.nodes, this.#slug),
      signal,
    );
    let topologyKey = "";
    watchState(
      (state) => [state.edges.get(this.#slug)],
      () => {
        const ids = [...this.#getAgents().keys()];
        const edges = getState().edges.get(this.#slug) ?? [];
        const nextKey = JSON.stringify([ids, edges]);
        if (nextKey === topologyKey) return;
        topologyKey = nextKey;
        this.#team = new Team(ids, edges);
        this.#buildScene(false);
      },
      signal,
    );
    watchState(
      (state) => state.agents.get(this.#slug),
      () => this.#scene.renderAgents(this.#getAgents()),
      signal,
    );
    watchState(
      (state) => state.unfinishedTasks,
      () => this.#renderTasks(),
      signal,
    );
  }

  /**
   * Keeps the graph out of the areas that windows cover.
   * @param {Rect[]} obstacles @param {boolean} refit Also adjust a view that the user positioned.
   */
  setObstacles(obstacles, refit) {
    this.#camera.obstacles = obstacles;
    const isAutoFitted = !this.#camera.isUserPositioned;
    if (isAutoFitted && this.#scene.isColumn !== this.#shouldUseColumn()) this.#buildScene(false);
    else if (isAutoFitted) this.#fit({ animate: refit });
    else if (refit && this.#currentNode) this.#camera.revealRect(this.#currentNode.rect);
  }

  /** Highlights the agent whose chat is the front window. @param {string} id */
  highlightAgent(id) {
    this.#scene.nodes.get(this.#highlightedId)?.button.classList.remove("front");
    this.#highlightedId = id;
    const node = this.#scene.nodes.get(id);
    node?.button.classList.add("front");
    if (node && !this.matches(":focus-within")) this.#setCurrentNode(node);
  }

  focus() {
    this.#currentNode?.button.focus({ preventScroll: true });
  }

  #getAgents() {
    return getState().agents.get(this.#slug) ?? new Map();
  }

  /** @returns {Command[]} */
  #createCommands() {
    const createZoomAction = (/** @type {number} */ factor) => () => this.#camera.zoom(factor);
    const resetLayout = () => {
      this.#draggedPositions = { wide: new Map(), column: new Map() };
      this.#saveLayout();
      this.#buildScene(true);
    };
    return [
      { id: "graph.out", title: "Zoom out", icon: "minus", run: createZoomAction(1 / ZOOM_STEP) },
      { id: "graph.in", title: "Zoom in", icon: "plus", run: createZoomAction(ZOOM_STEP) },
      {
        id: "graph.fit",
        title: "Fit the graph",
        icon: "fit",
        keys: "Chord+F",
        run: () => this.#fit({ showAll: true }),
      },
      { id: "graph.layout", title: "Lay out again", icon: "graph", run: resetLayout },
    ];
  }

  #loadLayout() {
    const saved = loadSetting(`graph.${this.#slug}`, { folded: [], wide: [], column: [] });
    this.#folded = new Set(saved.folded);
    this.#draggedPositions = { wide: new Map(saved.wide), column: new Map(saved.column) };
  }

  #saveLayout() {
    const { wide, column } = this.#draggedPositions;
    saveSetting(`graph.${this.#slug}`, {
      folded: [...this.#folded],
      wide: [...wide],
      column: [...column],
    });
  }

  /**
   * True on a narrow viewport, and for a small team with little free space and no dragged nodes.
   */
  #shouldUseColumn() {
    if (narrowViewport.matches) return true;
    const team = this.#team.collapse(this.#folded);
    if (this.#draggedPositions.wide.size || !team.ids.length || team.ids.length > MAX_COLUMN_AGENTS)
      return false;
    /** @param {boolean} column */
    const getScale = (column) =>
      this.#camera.getFitScale(getBounds([...computeLayout(team, column).nodes.values()]));
    const wideScale = getScale(false);
    return (
      wideScale < COLUMN_SCALE_THRESHOLD &&
      getScale(true) > Math.max(LOW_DETAIL_SCALE, wideScale * 1.2)
    );
  }

  /** @param {boolean} animate */
  #buildScene(animate) {
    const hadFocus = this.#canvas.contains(document.activeElement);
    const currentId = this.#currentNode?.id ?? "";
    const column = this.#shouldUseColumn();
    this.#scene = new Scene(
      this.#team,
      this.#folded,
      this.#draggedPositions[column ? "column" : "wide"],
      column,
    );
    this.#scene.renderAgents(this.#getAgents());
    renderScheduleBadges(this.#scene.nodes, this.#slug);
    this.#renderTasks();
    setChildren(this.#sceneElement, this.#scene.layers);
    this.highlightAgent(this.#highlightedId);
    this.#setCurrentNode(
      this.#scene.nodes.get(currentId) ?? this.#scene.nodes.get(this.#team.roots[0]),
    );
    this.#fit({ animate });
    if (hadFocus) this.focus();
  }

  #renderTasks() {
    this.#scene.renderTasks(getState().unfinishedTasks, this.#slug);
  }

  /** @param {{showAll?: boolean, animate?: boolean}} options */
  #fit(options) {
    if (this.#currentNode)
      this.#camera.fit(this.#scene.bounds, getCenter(this.#currentNode.rect), options);
  }

  /** @param {GraphNode | undefined} node */
  #setCurrentNode(node) {
    this.#currentNode?.button.setAttribute("tabindex", "-1");
    node?.button.setAttribute("tabindex", "0");
    this.#currentNode = node;
  }

  /** @param {string} id */
  #toggleFold(id) {
    if (!this.#scene.foldHandles.has(id)) return;
    if (!this.#folded.delete(id)) this.#folded.add(id);
    this.#saveLayout();
    this.#setCurrentNode(this.#scene.nodes.get(id));
    this.#buildScene(true);
  }

  /** @param {GraphNode} node @param {Point} position */
  #moveNode(node, position) {
    this.#draggedPositions[this.#scene.isColumn ? "column" : "wide"].set(node.id, position);
    this.#scene.moveNode(node.id, position);
  }

  /** @param {Event} event */
  #getEventNode(event) {
    const container = /** @type {Element} */ (event.target).closest(".place");
    return this.#scene.nodes.get(container?.firstElementChild?.getAttribute("data-agent") ?? "");
  }

  /** @param {AbortSignal} signal */
  #addListeners(signal) {
    const canvas = this.#canvas;
    canvas.addEventListener("pointerdown", (event) => this.#handlePointerDown(event));
    canvas.addEventListener("click", (event) => {
      const node = this.#getEventNode(event);
      if (!node) return;
      if (/** @type {Element} */ (event.target).closest(".handle")) this.#toggleFold(node.id);
      else openChat(this.#slug, node.id);
    });
    canvas.addEventListener("contextmenu", (event) => {
      const node = this.#getEventNode(event);
      if (!node) return;
      event.preventDefault();
      const foldItem = this.#scene.foldHandles.has(node.id) && {
        label: this.#folded.has(node.id) ? "Unfold" : "Fold",
        run: () => this.#toggleFold(node.id),
      };
      openAgentMenu(
        event,
        this.#slug,
        node.id,
        foldItem ? [{ ...foldItem, icon: "graph", hint: "F" }] : [],
      );
    });
    // Not on the canvas: Chromium makes an SVG element with a focus listener a tab stop.
    this.addEventListener("focusin", (event) => {
      const node = this.#getEventNode(event);
      if (!node) return;
      this.#setCurrentNode(node);
      if (node.button.matches(":focus-visible")) this.#camera.revealRect(node.rect);
    });
    canvas.addEventListener("keydown", (event) => this.#handleKeyDown(event));
    narrowViewport.addEventListener("change", () => this.#buildScene(false), { signal });
  }

  /**
   * Touch input always pans: on a phone there is little canvas between the nodes.
   * @param {PointerEvent} event
   */
  #handlePointerDown(event) {
    const node = this.#getEventNode(event);
    if (!node || event.pointerType === "touch") return this.#camera.startPan(event);
    const { x, y } = node.rect;
    const { scale } = this.#camera;
    startDrag(
      event,
      (dx, dy) => this.#moveNode(node, { x: x + dx / scale, y: y + dy / scale }),
      () => this.#saveLayout(),
    );
  }

  /** @param {KeyboardEvent} event */
  #handleKeyDown(event) {
    const node = this.#getEventNode(event);
    if (!node || event.ctrlKey || event.metaKey || event.altKey) return;
    const direction = ARROW_DIRECTIONS[event.key];
    if (direction && event.shiftKey) {
      this.#moveNode(node, {
        x: node.rect.x + direction.x * KEYBOARD_STEP_PX,
        y: node.rect.y + direction.y * KEYBOARD_STEP_PX,
      });
      this.#saveLayout();
    } else if (direction)
      this.#scene.findNeighbor(node, direction)?.button.focus({ preventScroll: true });
    else if (event.key === "Enter" || event.key === " ") openChat(this.#slug, node.id);
    else if (event.key.toLowerCase() === "f") this.#toggleFold(node.id);
    else if (event.key === "+" || event.key === "=") this.#camera.zoom(ZOOM_STEP);
    else if (event.key === "-") this.#camera.zoom(1 / ZOOM_STEP);
    else if (event.key === "0") this.#fit({ showAll: true });
    else return;
    event.preventDefault();
  }
}

customElements.define("agent-graph", AgentGraph);
