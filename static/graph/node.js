/** An agent's node: a card, or a one-line chip in a large team. */

import { createSvg, setAttributes, setText } from "../ui/dom.js";
import { formatCount, formatTokens, STATUS_LABELS } from "../ui/format.js";
import { ICON_PATHS } from "../ui/icons.js";
import { CARD_HEIGHT } from "./layout.js";

/** @import {Rect} from "../ui/geometry.js" */
/** @import {Agent, Status} from "../state/types.js" */

const PADDING = 12;
const STATUS_LINE_Y = 66;
const CONTEXT_WARNING_PERCENT = 80;

const measuringContext = /** @type {OffscreenCanvasRenderingContext2D} */ (
  new OffscreenCanvas(0, 0).getContext("2d")
);
let fontFamily = "";

/**
 * Truncates `text` to `width` pixels, since SVG has no `text-overflow`.
 * @param {string} text
 * @param {string} font
 * @param {number} width
 */
function truncateText(text, font, width) {
  fontFamily ||= getComputedStyle(document.body).fontFamily;
  measuringContext.font = `${font} ${fontFamily}`;
  const characters = [...text.slice(0, 120)];
  const fullWidth = measuringContext.measureText(characters.join("")).width;
  if (fullWidth <= width) return text;
  characters.length = Math.min(
    characters.length,
    Math.ceil((characters.length * width) / fullWidth) + 1,
  );
  const withEllipsis = () => `${characters.join("").trimEnd()}…`;
  while (characters.length && measuringContext.measureText(withEllipsis()).width > width)
    characters.pop();
  return withEllipsis();
}

/** Names the fallback engine if one ran the latest turn. @param {Agent} agent */
function formatEngineLine({ engine, ran_on, fallback, model, scripted, host }) {
  const hostSuffix = host ? `@${host}` : "";
  if (ran_on && ran_on !== engine && fallback.includes(ran_on))
    return `${ran_on}${hostSuffix} · for ${engine}`;
  return [engine + hostSuffix, scripted ? "scripted" : model].filter(Boolean).join(" · ");
}

export class GraphNode {
  #title = createSvg("title");
  #icon = createSvg("path");
  #name = createSvg("text", { class: "node-name" });
  #largeName = createSvg("text", { class: "node-far node-far-name", x: PADDING, y: 41 });
  #largeStatus = createSvg("text", {
    class: "node-far node-far-status",
    x: PADDING + 21,
    y: STATUS_LINE_Y + 21,
  });
  #role = createSvg("text", { class: "node-role", x: PADDING, y: 39 });
  #engine = createSvg("text", { class: "node-engine", x: PADDING, y: 55 });
  #activity = createSvg("text", { class: "node-doing", x: PADDING + 21, y: STATUS_LINE_Y + 19 });
  #gauge = createSvg("g", { class: "node-gauge" });
  #gaugeArc = createSvg("circle", {
    class: "node-used",
    r: 5,
    pathLength: 100,
    transform: "rotate(-90)",
  });
  #percent = createSvg("text", { x: -10, y: 4 });
  /** @type {Agent | undefined} */
  #agent;
  #runningCount = 0;

  /** @param {string} id @param {Rect} rect */
  constructor(id, rect) {
    const { width, height } = rect;
    this.id = id;
    this.rect = rect;
    this.isChip = height < CARD_HEIGHT;
    const rx = this.isChip ? 6 : 10;
    const translation = this.isChip ? "6 5" : `${PADDING - 1} ${STATUS_LINE_Y + 7}`;
    setAttributes(this.#name, this.isChip ? { x: 25, y: 17 } : { x: PADDING, y: 22 });
    setAttributes(this.#gauge, { transform: `translate(${width - PADDING - 6} 18)` });
    this.#gauge.append(createSvg("circle", { r: 5 }), this.#gaugeArc, this.#percent);
    this.button = createSvg(
      "g",
      { class: this.isChip ? "node chip" : "node", role: "button", tabindex: -1, "data-agent": id },
      this.#title,
      createSvg("rect", {
        class: "node-halo",
        x: -3,
        y: -3,
        width: width + 6,
        height: height + 6,
        rx: rx + 3,
      }),
      createSvg("rect", { class: "node-card", width, height, rx }),
      createSvg("g", { class: "node-icon", transform: `translate(${translation})` }, this.#icon),
      this.#name,
      !this.isChip && [
        this.#largeName,
        this.#largeStatus,
        createSvg("path", { class: "node-rule", d: `M1 ${STATUS_LINE_Y}H${width - 1}` }),
        this.#role,
        this.#engine,
        this.#gauge,
        this.#activity,
      ],
    );
    this.element = createSvg("g", { class: "place" }, this.button);
    this.moveTo(rect.x, rect.y);
  }

  /** @param {number} x @param {number} y */
  moveTo(x, y) {
    this.rect = { ...this.rect, x, y };
    this.element.setAttribute("transform", `translate(${x} ${y})`);
  }

  /** @param {number} count The number of the agent's running tasks. */
  setRunningCount(count) {
    const runningCount = count > 1 ? count : 0;
    if (runningCount === this.#runningCount) return;
    this.#runningCount = runningCount;
    if (this.#agent) this.#updateElements(this.#agent);
  }

  /** @param {Agent} agent */
  render(agent) {
    if (agent !== this.#agent) this.#updateElements(agent);
  }

  /** @param {Agent} agent */
  #updateElements(agent) {
    this.#agent = agent;
    const { id, role, status, context } = agent;
    const hasParallelTasks = this.#runningCount > 0 && status === "running";
    const activity = hasParallelTasks ? `${this.#runningCount} tasks at once` : agent.activity;
    const label = STATUS_LABELS[status];
    const percent = context?.size ? Math.round((100 * context.used) / context.size) : null;
    const contextUsage = context && (percent === null ? formatTokens(context.used) : `${percent}%`);
    const engine = formatEngineLine(agent);
    const tooltipLines = [
      id,
      label,
      activity,
      role,
      engine,
      contextUsage && `Context: ${contextUsage}`,
    ];
    setAttributes(this.button, { "data-status": status });
    setAttributes(this.element, { class: `place is-${status}` });
    setText(this.#title, tooltipLines.filter(Boolean).join("\n"));
    setAttributes(this.#icon, { d: ICON_PATHS[status] });

    const textWidth = this.rect.width - (this.isChip ? 30 : 2 * PADDING);
    if (this.isChip) return setText(this.#name, truncateText(id, "500 12px", textWidth));
    setText(this.#name, truncateText(id, "600 13px", textWidth - (contextUsage ? 44 : 0)));
    setText(this.#largeName, truncateText(id, "600 20px", textWidth));
    setText(this.#largeStatus, label);
    setText(this.#role, truncateText(role, "12px", textWidth));
    setText(this.#engine, truncateText(engine, "11px", textWidth));
    setText(this.#activity, truncateText(activity || label, "500 12px", textWidth - 21));
    setText(this.#percent, contextUsage ?? "");
    setAttributes(this.#gaugeArc, { "stroke-dasharray": `${percent ?? 0} 100` });
    setAttributes(this.#gauge, {
      display: contextUsage ? null : "none",
      "data-full": (percent ?? 0) >= CONTEXT_WARNING_PERCENT,
    });
  }
}

/** @type {Status[]} */
const STATUS_PRIORITY = ["needs-you", "running", "waiting", "error", "queued"];

/**
 * The fold button below a parent. When folded, it shows the number of hidden agents and their
 * highest-priority status.
 */
export class FoldHandle {
  #icon = createSvg("path");

  /** @param {GraphNode} node @param {string[]} hiddenIds Empty if unfolded. */
  constructor(node, hiddenIds) {
    this.id = node.id;
    this.hiddenIds = hiddenIds;
    const count = hiddenIds.length ? `+${hiddenIds.length}` : "";
    const width = count ? 30 + 7 * count.length : 18;
    const translation = `${(node.rect.width - width) / 2} ${node.rect.height - 9}`;
    this.element = createSvg(
      "g",
      { role: "button", "aria-expanded": String(!count), transform: `translate(${translation})` },
      createSvg("rect", { class: "handle-target", x: -4, y: -4, width: width + 8, height: 26 }),
      createSvg("rect", { width, height: 18, rx: 9 }),
      createSvg(
        "g",
        { class: "node-icon", transform: `translate(${count ? 5 : 3} 3) scale(.75)` },
        this.#icon,
      ),
      count && createSvg("text", { x: 21, y: 13 }, count),
    );
    node.element.append(this.element);
  }

  /** @param {ReadonlyMap<string, Agent>} agents */
  render(agents) {
    const statuses = new Set(this.hiddenIds.map((id) => agents.get(id)?.status));
    const status = STATUS_PRIORITY.find((candidate) => statuses.has(candidate));
    const count = this.hiddenIds.length;
    const label = count
      ? `Unfold ${formatCount(count, "agent")} under ${this.id}`
      : `Fold ${this.id}`;
    setAttributes(this.#icon, { d: ICON_PATHS[status ?? (count ? "chevron-down" : "minus")] });
    setAttributes(this.element, {
      class: `handle is-${status ?? "idle"}`,
      "aria-label": status ? `${label}: ${STATUS_LABELS[status]}` : label,
    });
  }
}
