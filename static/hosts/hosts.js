/** `<host-list>`: the other machines that run agents' turns, with their engines and load. */

import { api } from "../api/client.js";
import { createCopyButton } from "../chat/copy.js";
import { getEngineStatus } from "../engines/discovery.js";
import { statusBarItems } from "../shell/slots.js";
import { reloadOnEvents, startInterval } from "../state/refresh.js";
import {
  createEmptyState,
  defineCommandItem,
  ErrorMessage,
  renderInlineCode,
} from "../ui/components.js";
import { Component, h, setChildren } from "../ui/dom.js";
import { formatCount } from "../ui/format.js";
import { createStatusIcon } from "../ui/icons.js";
import { openWindow } from "../ui/intents.js";
import { windowKinds } from "../windows/kinds.js";

/** @import {EngineInfo, HostsResponse, HostView, WorkerView} from "../api/schema.d.ts" */

class HostList extends Component {
  #body = h("div", { class: "pane-body", role: "group", tabindex: 0, "aria-label": "Hosts" });
  #errorMessage = new ErrorMessage();
  /** @type {Map<string, EngineInfo[]>} By worker. */
  #enginesByWorker = new Map();
  #renderedKey = "";

  /** @param {AbortSignal} signal */
  mount(signal) {
    setChildren(this, this.#errorMessage.element, this.#body);
    const reload = reloadOnEvents(
      () => this.#loadHosts(),
      (event) => ["hosts", "project"].includes(event.type),
      signal,
    );
    startInterval(2, reload, signal); // no event reports a change in CPU load
  }

  async #loadHosts() {
    const listWorkers = (/** @type {HostsResponse} */ { hosts }) =>
      hosts.flatMap((host) => host.workers);
    const response = await api.get("/api/hosts");
    this.#render(response);
    // Discovery starts a worker's CLIs, so it is requested once for each worker.
    if (listWorkers(response).every(({ id }) => this.#enginesByWorker.has(id))) return;
    const detailedResponse = await api.get("/api/hosts?engines=true");
    for (const { id, engines } of listWorkers(detailedResponse))
      this.#enginesByWorker.set(id, engines ?? []);
    this.#render(response);
  }

  /** @param {HostsResponse} response */
  #render(response) {
    const renderKey = JSON.stringify([response, this.#enginesByWorker.size]);
    if (renderKey === this.#renderedKey) return;
    this.#renderedKey = renderKey;
    const { configured, problem, hosts } = response;
    const configurationError =
      !configured && hosts.length > 0 && "Set `redis:` in registry.yaml to reach them.";
    this.#errorMessage.show(problem || configurationError || null);
    const description =
      "Set redis in registry.yaml, run agentui worker there, and give an agent its host.";
    setChildren(
      this.#body,
      hosts.length
        ? hosts.flatMap((host) => [
            h("h3", {}, host.name),
            h("ul", {}, this.#createHostCards(host)),
          ])
        : createEmptyState("hosts", "No other machines", description),
    );
  }

  /** @param {HostView} host */
  #createHostCards({ name, workers }) {
    if (workers.length)
      return workers.map((worker) =>
        createWorkerCard(worker, this.#enginesByWorker.get(worker.id)),
      );
    const command = `agentui worker --name ${name} --redis URL -p DIR`;
    const copyButton = createCopyButton(`Copy the command for ${name}`, () => command);
    return h(
      "li",
      { class: "engine is-stopped" },
      createCardHeader("Its tasks wait for a worker", "stopped", "Offline"),
      h("div", { class: "engine-fix" }, h("code", {}, command), copyButton),
    );
  }
}

/**
 * @param {string} title
 * @param {import("../state/types.js").Status} status
 * @param {string} state
 */
const createCardHeader = (title, status, state) =>
  h(
    "div",
    { class: "engine-head" },
    h("h4", { class: "truncate" }, title),
    h("span", { class: "engine-state" }, createStatusIcon(status), state),
  );

/** @param {WorkerView} worker @param {EngineInfo[]} [engines] */
function createWorkerCard({ machine, projects, permission, turns, load }, engines) {
  const status = turns ? "running" : "ok";
  const installed = engines?.filter(
    (engine) => (engine.path || !engine.problem) && !engine.abilities.scripted,
  );
  const summary = `Serves ${projects.join(", ")} · up to ${permission} · load ${load.toFixed(2)} a core`;
  return h(
    "li",
    { class: `engine is-${status}` },
    createCardHeader(machine, status, turns ? formatCount(turns, "turn") : "Idle"),
    h("p", { class: "muted" }, summary),
    installed?.map(createEngineLine) ?? h("p", { class: "faint" }, "Asking its CLIs…"),
    installed?.length === 0 && h("p", { class: "muted" }, "No engine is in its PATH."),
  );
}

/** @param {EngineInfo} engine */
function createEngineLine(engine) {
  const { status, label } = getEngineStatus(engine);
  const name = [engine.name, engine.version].filter(Boolean).join(" ");
  const text = renderInlineCode(
    `${name}: ${label}${engine.fix ? `. Run \`${engine.fix}\` there` : ""}`,
  );
  return h("p", { class: "engine-head" }, createStatusIcon(status), h("span", {}, text));
}

customElements.define("host-list", HostList);
windowKinds.set("host-list", { icon: "hosts", getHeading: () => ({ title: "Hosts" }) });
statusBarItems.push(
  defineCommandItem("hosts-button", () => ({
    id: "hosts",
    title: "Hosts",
    icon: "hosts",
    run: () => openWindow("host-list", {}),
  })),
);
