/** `<engine-list>`: the available engines, and the commands that fix the others. */

import { createCopyButton } from "../chat/copy.js";
import { statusBarItems } from "../shell/slots.js";
import {
  createButton,
  defineCommandItem,
  ErrorMessage,
  renderInlineCode,
} from "../ui/components.js";
import { Component, h, setChildren, setText } from "../ui/dom.js";
import { formatCount } from "../ui/format.js";
import { createIcon, createStatusIcon } from "../ui/icons.js";
import { openWindow } from "../ui/intents.js";
import { windowKinds } from "../windows/kinds.js";
import { discoverEngines, getCachedEngines, getEngineStatus } from "./discovery.js";

/** @import {EngineInfo} from "../api/schema.d.ts" */

const MAX_VISIBLE_MODELS = 8;

class EngineList extends Component {
  #summary = h("span", { class: "truncate faint", role: "status" });
  #body = h("div", { class: "pane-body", role: "group", tabindex: 0, "aria-label": "Engines" });
  #errorMessage = new ErrorMessage();

  mount() {
    const refreshButton = createButton([createIcon("retry"), "Check again"], "ghost small", () =>
      this.#loadEngines(true),
    );
    const bar = h("div", { class: "pane-bar" }, this.#summary, refreshButton);
    setChildren(this, bar, this.#errorMessage.element, this.#body);
    this.#render(getCachedEngines());
    this.#loadEngines(false);
  }

  /** @param {boolean} refresh */
  async #loadEngines(refresh) {
    if (this.#body.ariaBusy) return;
    this.#body.ariaBusy = "true";
    setChildren(this.#summary, createStatusIcon("running"), "Asking each CLI…");
    this.#errorMessage.show();
    await discoverEngines(refresh).catch(this.#errorMessage.show);
    this.#body.ariaBusy = null;
    this.#render(getCachedEngines());
  }

  /** @param {EngineInfo[]} engines */
  #render(engines) {
    const realEngines = engines.filter(({ abilities }) => !abilities.scripted);
    const readyCount = realEngines.filter(
      (engine) => getEngineStatus(engine).status === "ok",
    ).length;
    const summary = readyCount
      ? `${formatCount(readyCount, "engine")} ready`
      : "None ready. Run a command below";
    setText(this.#summary, engines.length ? summary : "");
    const groups = {
      "On this machine": realEngines.filter(({ installed, path }) => installed && path),
      "Not installed": realEngines.filter(({ installed }) => !installed),
      "Through an API": realEngines.filter(({ installed, path }) => installed && !path),
      "Built in": engines.filter(({ abilities }) => abilities.scripted),
    };
    setChildren(
      this.#body,
      Object.entries(groups).flatMap(([title, members]) =>
        members.length ? [h("h3", {}, title), h("ul", {}, members.map(createEngineCard))] : [],
      ),
    );
  }
}

/** @param {EngineInfo} engine */
function createEngineCard(engine) {
  const { name, version, path, models, problem, fix, installed, abilities } = engine;
  const { status, label } = getEngineStatus(engine);
  const command =
    fix &&
    h(
      "div",
      { class: "engine-fix" },
      h("code", {}, fix),
      createCopyButton(`Copy the command for ${name}`, () => fix),
    );
  if (!installed) {
    const hint = command || h("p", { class: "muted" }, renderInlineCode(problem));
    return h("li", { class: "engine absent", title: problem }, h("h4", {}, name), hint);
  }
  const badges = models.map((model) => h("span", { class: "badge", title: model.id }, model.label));
  const overflowBadges = badges.slice(MAX_VISIBLE_MODELS);
  return h(
    "li",
    { class: `engine is-${status}` },
    h(
      "div",
      { class: "engine-head" },
      h("h4", {}, name),
      h("span", { class: "truncate faint" }, version),
      h("span", { class: "engine-state" }, createStatusIcon(status), label),
    ),
    path && h("code", { class: "truncate faint", title: path }, path),
    abilities.scripted &&
      h("p", { class: "muted" }, "Plays a script, to try things with no model."),
    problem && h("p", { class: "muted" }, renderInlineCode(problem)),
    command,
    badges.length > 0 && h("div", { class: "engine-models" }, badges.slice(0, MAX_VISIBLE_MODELS)),
    overflowBadges.length > 0 &&
      h(
        "details",
        {},
        h("summary", {}, formatCount(overflowBadges.length, "more model")),
        h("div", { class: "engine-models" }, overflowBadges),
      ),
  );
}

customElements.define("engine-list", EngineList);
windowKinds.set("engine-list", { icon: "terminal", getHeading: () => ({ title: "Engines" }) });
statusBarItems.push(
  defineCommandItem(
    "engines-button",
    () => ({
      id: "engines",
      title: "Engines",
      icon: "terminal",
      run: () => openWindow("engine-list", {}),
    }),
    "Engines",
  ),
);
