/** One run as a bar for each task. A clock's tick sets two variables, and the styles do the rest. */

import { getEngineLabel, getStateLabel } from "../chat/labels.js";
import { openConversation } from "../chat/progress.js";
import { getState } from "../state/store.js";
import { addArrowKeyNavigation, createKeyedList } from "../ui/components.js";
import { h, setChildren, setText } from "../ui/dom.js";
import {
  formatCost,
  formatCount,
  formatDuration,
  formatList,
  formatTime,
  formatTokens,
  getTaskStatus,
  sumTokens,
} from "../ui/format.js";
import { createStatusIcon } from "../ui/icons.js";

/** @import {Phase, TimelineRow} from "../api/schema.d.ts" */
/** @import {Task} from "../state/types.js" */
/**
 * @typedef {TimelineRow & {depth: number, needs: {task: Task, above: number}[]}} Lane `needs` are its
 *   prerequisites, each so many lanes above it.
 */

const PHASES = {
  running: "Working",
  queued: "Queued",
  workers: "Waiting for workers",
  prerequisites: "Waiting for other tasks",
  answers: "Waiting for you",
  usage_limit: "Usage limit",
  reserve: "Reserve of usage",
  other: "Other waits",
};

/** @param {Phase} phase */
const getPhaseKind = ({ state, reason }) =>
  state !== "waiting" ? state : reason && reason in PHASES ? reason : "other";

const getNowSeconds = () => Date.now() / 1000;

/** @param {Task} task */
export const formatElapsed = ({ created, ended }) =>
  formatDuration((ended ?? getNowSeconds()) - created);

export class TimelineChart {
  #head = h("div", { class: "chart-head" });
  #axis = h("div", { class: "chart-axis", "aria-hidden": "true" });
  #lanes = h("div", { class: "lanes", role: "group", "aria-label": "Tasks" });
  #legend = h("p", { class: "legend" });
  element = h("div", { class: "chart" }, this.#head, this.#axis, this.#lanes, this.#legend);
  #renderList = createKeyedList(this.#lanes, ({ task }) => task.id, createLane);
  #total = h("dd");
  /** @type {TimelineRow[]} */
  #bars = [];
  /** @type {HTMLElement[]} */
  #elements = [];

  constructor() {
    addArrowKeyNavigation(this.#lanes, ".lane");
  }

  /** @param {TimelineRow[]} bars The root first. */
  render(bars) {
    const root = bars[0].task;
    const children = Map.groupBy(bars, ({ task }) => task.parent);
    /** @type {(bar: TimelineRow, depth: number) => (TimelineRow & {depth: number})[]} */
    const flattenSubtree = (bar, depth) => [
      { ...bar, depth },
      ...(children.get(bar.task.id) ?? []).flatMap((child) => flattenSubtree(child, depth + 1)),
    ];
    const ordered = flattenSubtree(bars[0], 0);
    const needsAnswer = new Set([...getState().questions.values()].map(({ task }) => task));
    const indexById = new Map(ordered.map(({ task }, index) => [task.id, index]));
    this.#bars = ordered;
    this.#elements = this.#renderList(ordered);
    ordered.forEach((bar, index) => {
      const needs = bar.task.after.flatMap((id) => {
        const prerequisiteIndex = indexById.get(id);
        return prerequisiteIndex === undefined
          ? []
          : { task: ordered[prerequisiteIndex].task, above: index - prerequisiteIndex };
      });
      showLane(
        this.#elements[index],
        { ...bar, needs },
        root.created,
        needsAnswer.has(bar.task.id),
      );
    });

    const usages = bars.map(({ task }) => task.usage);
    const hasCost = usages.some((usage) => usage.cost !== null);
    const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);
    /** @param {string} name @param {string | HTMLElement} value */
    const renderStatistic = (name, value) =>
      h("div", {}, h("dt", {}, name), typeof value === "string" ? h("dd", {}, value) : value);
    setChildren(
      this.#head,
      h(
        "h3",
        {},
        createStatusIcon(getTaskStatus(root)),
        h("span", { class: "truncate" }, root.title),
      ),
      h(
        "p",
        { class: "faint" },
        `${getStateLabel(root)} · ${root.agent} · ${formatTime(root.created)}`,
      ),
      h(
        "dl",
        { class: "figures" },
        renderStatistic("Time", this.#total),
        renderStatistic("Tasks", String(bars.length)),
        renderStatistic("Tokens", formatTokens(sum(usages.map(sumTokens)))),
        hasCost && renderStatistic("Cost", formatCost(sum(usages.map((usage) => usage.cost ?? 0)))),
      ),
    );
    /** @type {Set<string>} */
    const phaseKinds = new Set(bars.flatMap(({ phases }) => phases.map(getPhaseKind)));
    setChildren(
      this.#legend,
      Object.entries(PHASES).map(
        ([kind, label]) =>
          phaseKinds.has(kind) && h("span", {}, h("i", { "data-phase": kind }), label),
      ),
    );
    this.#updateScale();
  }

  tick() {
    if (this.#bars.some(({ task }) => task.ended === null)) this.#updateScale();
  }

  #updateScale() {
    const start = this.#bars[0].task.created;
    const span = Math.max(
      ...this.#bars.map(({ task }) => (task.ended ?? getNowSeconds()) - start),
      0.1,
    );
    this.element.style.setProperty("--span", String(span));
    setText(this.#total, formatDuration(span));
    setChildren(
      this.#axis,
      [0, 0.5, 1].map((fraction) =>
        h("span", {}, fraction ? formatDuration(span * fraction) : "0"),
      ),
      h("span", {}, "Time"),
      h("span", {}, "Tokens"),
    );
    this.#bars.forEach(({ task }, index) => {
      setText(
        /** @type {Element} */ (this.#elements[index].querySelector("time")),
        formatElapsed(task),
      );
    });
  }
}

/** @param {TimelineRow} bar */
function createLane({ task }) {
  // A task is given its conversation when it starts, which may be after its lane is made.
  const onclick = () => openConversation(getState().tasks.get(task.id) ?? task);
  return h("button", { type: "button", class: "lane", onclick });
}

/** @param {HTMLElement} lane @param {Lane} bar @param {number} start @param {boolean} needsAnswer */
function showLane(lane, { task, phases, depth, needs }, start, needsAnswer) {
  const version = `${task.seq} ${needsAnswer} ${needs.map((need) => [need.task.seq, need.above])}`;
  if (lane.dataset.version === version) return;
  lane.dataset.version = version;
  const { usage, engine, turns } = task;
  const segments = phases.map((phase) => {
    const duration = phase.end === null ? "" : `: ${formatDuration(phase.end - phase.start)}`;
    const title = `${getStateLabel({ ...task, ...phase })}${duration}`;
    const segment = h("i", { "data-phase": getPhaseKind(phase), title });
    segment.style.setProperty("--from", String(phase.start - start));
    segment.style.setProperty(
      "--to",
      phase.end === null ? "var(--span)" : String(phase.end - start),
    );
    return segment;
  });
  const links = needs.map((need) => {
    const link = h("b", { class: "lane-link" });
    const { ended } = need.task;
    link.style.setProperty("--at", ended === null ? "var(--span)" : String(ended - start));
    link.style.setProperty("--above", String(need.above));
    return link;
  });
  const after =
    needs.length > 0 &&
    `after ${formatList(needs.map((need) => need.task.label ?? need.task.agent ?? ""))}`;
  const details = [
    needsAnswer ? "Needs you" : getStateLabel(task),
    after,
    engine && getEngineLabel(engine),
    turns && formatCount(turns, "turn"),
    usage.cost !== null && formatCost(usage.cost),
  ];
  lane.title = [task.title, details.filter(Boolean).join(" · "), task.error ?? ""]
    .join("\n")
    .trim();
  lane.style.setProperty("--depth", String(Math.min(depth, 4)));
  setChildren(
    lane,
    h(
      "span",
      { class: "lane-name" },
      createStatusIcon(needsAnswer ? "needs-you" : getTaskStatus(task)),
      h(
        "span",
        { class: "truncate" },
        task.agent,
        task.label && h("span", { class: "lane-label" }, ` ${task.label}`),
      ),
      after && h("span", { class: "visually-hidden" }, after),
    ),
    h("span", { class: "track" }, segments, links),
    h("time"),
    h("span", { class: "lane-tokens" }, sumTokens(usage) ? formatTokens(sumTokens(usage)) : "–"),
  );
}
