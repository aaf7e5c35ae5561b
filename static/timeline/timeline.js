/** `<run-timeline project [run]>`: a project's runs, and the timeline of one. */

import { api, getProjectPath } from "../api/client.js";
import { statusBarItems } from "../shell/slots.js";
import { reloadOnEvents, startInterval } from "../state/refresh.js";
import {
  addArrowKeyNavigation,
  createButton,
  createEmptyState,
  createKeyedList,
  defineCommandItem,
  ErrorMessage,
} from "../ui/components.js";
import { Component, h, setAttributes, setChildren } from "../ui/dom.js";
import { formatTime, getTaskStatus } from "../ui/format.js";
import { createStatusIcon } from "../ui/icons.js";
import { openWindow } from "../ui/intents.js";
import { windowKinds } from "../windows/kinds.js";
import { formatElapsed, TimelineChart } from "./chart.js";

/** @import {Task} from "../state/types.js" */

const PAGE_SIZE = 50;

class RunTimeline extends Component {
  #chart = new TimelineChart();
  #errorMessage = new ErrorMessage();
  #list = h("div", { role: "group", "aria-label": "Runs" });
  #renderList = createKeyedList(
    this.#list,
    (/** @type {Task} */ run) => run.id,
    ({ id }) => h("button", { type: "button", class: "run", onclick: () => this.#selectRun(id) }),
  );
  #loadEarlierButton = createButton("Earlier runs", "ghost small", () =>
    this.#loadRuns(this.#runs.at(-1)?.position).catch(this.#errorMessage.show),
  );
  #empty = createEmptyState(
    "timeline",
    "No runs yet",
    "Open an agent and send it a request. Each task that follows gets a bar here.",
  );
  #panes = h("div", { class: "run-panes", hidden: true });
  /** @type {Task[]} Newest first. */
  #runs = [];
  /** @type {string | null} Until one is chosen, the newest shows. */
  #selectedId = null;
  #reloadChart = () => {};

  get #shownId() {
    return this.#selectedId ?? this.#runs[0]?.id;
  }

  /** @param {AbortSignal} signal */
  mount(signal) {
    const project = this.getAttribute("project");
    this.#selectedId = this.getAttribute("run");
    this.#empty.hidden = true;
    const runs = h(
      "div",
      { class: "runs" },
      h("h3", {}, "Runs"),
      this.#list,
      this.#loadEarlierButton,
    );
    setChildren(
      this,
      this.#errorMessage.element,
      setChildren(this.#panes, this.#chart.element, runs),
      this.#empty,
    );
    addArrowKeyNavigation(this.#list, ".run");
    this.#reloadChart = reloadOnEvents(
      () => this.#loadChart().catch(this.#errorMessage.show),
      (event) => event.run === this.#shownId && ["task", "question"].includes(event.type),
      signal,
    );
    reloadOnEvents(
      () => this.#loadRuns().catch(this.#errorMessage.show),
      (event) => event.type === "task" && event.project === project && !event.parent,
      signal,
    );
    startInterval(0.5, () => this.checkVisibility() && this.#chart.tick(), signal);
  }

  /** @param {string} id */
  #selectRun(id) {
    this.#selectedId = id;
    this.#showRuns();
    this.#reloadChart();
  }

  async #loadChart() {
    const run = this.#shownId;
    if (!run) return;
    const bars = await api.get(`/api/runs/${encodeURIComponent(run)}/timeline`);
    if (run === this.#shownId) this.#chart.render(bars);
    this.#errorMessage.show();
  }

  /** @param {number} [before] */
  async #loadRuns(before) {
    const path = `${getProjectPath(this.getAttribute("project") ?? "")}/runs?limit=${PAGE_SIZE}`;
    /** @type {Task[]} */
    const page = await api.get(before ? `${path}&before=${before}` : path);
    const previousId = this.#shownId;
    if (before || this.#runs.length < PAGE_SIZE)
      this.#loadEarlierButton.hidden = page.length < PAGE_SIZE;
    const byId = new Map([...this.#runs, ...page].map((run) => [run.id, run]));
    this.#runs = [...byId.values()].sort((a, b) => b.position - a.position);
    this.#showRuns();
    this.#errorMessage.show();
    if (previousId !== this.#shownId) this.#reloadChart();
  }

  #showRuns() {
    this.#panes.hidden = !this.#runs.length;
    this.#empty.hidden = this.#runs.length > 0;
    this.#renderList(this.#runs).forEach((row, index) => {
      const run = this.#runs[index];
      setAttributes(row, { "aria-current": run.id === this.#shownId && "true" });
      const version = `${run.state} ${run.ended}`;
      if (row.dataset.version === version) return;
      row.dataset.version = version;
      const details = [run.agent, formatTime(run.created), run.ended && formatElapsed(run)].filter(
        Boolean,
      );
      setChildren(
        row,
        createStatusIcon(getTaskStatus(run)),
        h("span", { class: "truncate" }, run.title),
        h("span", { class: "truncate run-facts" }, details.join(" · ")),
      );
    });
  }
}

customElements.define("run-timeline", RunTimeline);
windowKinds.set("run-timeline", { icon: "timeline", getHeading: () => ({ title: "Timeline" }) });
statusBarItems.push(
  defineCommandItem(
    "timeline-button",
    (project) => ({
      id: "timeline",
      title: "Timeline of runs",
      icon: "timeline",
      keys: "Chord+R",
      run: () => project && openWindow("run-timeline", { project }),
    }),
    "Timeline",
  ),
);
