/** The fields of an agent, for adding one and for editing one. */

import { api } from "../api/client.js";
import { getEngineLabel } from "../chat/labels.js";
import { discoverEngines, getCachedEngines, getEngineStatus } from "../engines/discovery.js";
import { getState } from "../state/store.js";
import { createButton, createSegmentedControl, renderInlineCode } from "../ui/components.js";
import { h, setChildren, setText } from "../ui/dom.js";
import { createIcon, createIconButton } from "../ui/icons.js";
import { openMenu } from "../ui/menu.js";

/** @import {RoleView} from "../api/schema.d.ts" */

/**
 * Named as the API takes them: `model` is the engine.
 * @typedef {{id: string, role: string, model: string, engine_model: string, effort: string,
 *   permission: string, parents: string[], preset?: string}} AgentFields
 */

/** @type {Record<string, string>} */
const PERMISSIONS = {
  plan: "Reads the project, and writes only under .plan/.",
  ask: "Asks before each edit and each command.",
  edit: "Edits files in the project, and asks before commands.",
  full: "Edits and runs anything that you can, without asking.",
};
/** @type {Record<string, string>} */
const PREAPPROVED_ACTIONS = { tests: "run the project's tests", search: "search the web" };
const LABELS = { plan: "Plan", ask: "Ask", edit: "Edit", full: "Full" };

/** @param {string} label @param {HTMLElement} control */
export const createField = (label, control) =>
  h("label", { class: "field" }, h("span", {}, label), control);

/** For several controls, which have their own names. @param {string} label @param {HTMLElement[]} controls */
export const createFieldGroup = (label, ...controls) =>
  h("div", { class: "field" }, h("span", {}, label), controls);

/** The value in force stays a choice, even if the engine does not list it. @param {HTMLSelectElement} select @param {string[][]} choices Values and labels. @param {string} value */
export function setSelectOptions(select, choices, value) {
  const allChoices = choices.some(([optionValue]) => optionValue === value)
    ? choices
    : [...choices, [value, value]];
  setChildren(
    select,
    allChoices.map(
      ([optionValue, label]) => new Option(label, optionValue, false, optionValue === value),
    ),
  );
}

export class AgentForm {
  #engine = this.#createSelect("model");
  #model = this.#createSelect("engine_model");
  #effort = this.#createSelect("effort");
  #modelField = h("div");
  #engineNote = h("p", { class: "field-note warning", role: "status" });
  #permissionNote = h("p", { class: "field-note" });
  #parents = h("div", { class: "parents", role: "group", "aria-label": "Parents" });
  #addParent = createButton([createIcon("plus"), "Add a parent"], "ghost small", () =>
    this.#openParentMenu(),
  );
  #permissions;
  #modelInput;
  #slug;
  #onChange;

  /**
   * @param {string} slug @param {AgentFields} values Changed in place as the user types.
   * @param {{isNew: boolean, changed?: () => void}} options
   */
  constructor(slug, values, { isNew, changed = () => {} }) {
    this.values = values;
    this.#slug = slug;
    this.#onChange = changed;
    this.#modelInput = this.#createInput("engine_model", { placeholder: "Default" });
    this.#permissions = createSegmentedControl(
      "Permission",
      LABELS,
      values.permission,
      (permission) => {
        values.permission = permission;
        this.#showEngine();
      },
    );
    const id = this.#createInput("id", {
      required: true,
      placeholder: "BACKEND",
      spellcheck: "false",
    });
    const role = this.#createInput("role", { placeholder: "One line, which its parents see" });
    this.first = isNew ? id : role;
    this.element = h(
      "div",
      { class: "form" },
      isNew && this.#createPresetField(id, role),
      h(
        "div",
        { class: isNew && "form-row name" },
        isNew && createField("Id", id),
        createField("Role", role),
      ),
      h(
        "div",
        { class: "form-row" },
        createField("Engine", this.#engine),
        this.#modelField,
        createField("Effort", this.#effort),
      ),
      this.#engineNote,
      createFieldGroup("Permission", this.#permissions, this.#permissionNote),
      createFieldGroup("Parents, which may dispatch to it", this.#parents),
    );
    this.#showEngine();
    this.#showParents();
    discoverEngines().then(
      () => this.#showEngine(),
      (error) => setText(this.#engineNote, error.message),
    );
  }

  /** The specialists. One fills in only what the user has not typed. @param {HTMLInputElement} id @param {HTMLInputElement} role */
  #createPresetField(id, role) {
    const { values } = this;
    const select = h("select", { class: "input" });
    const note = h("p", { class: "field-note" });
    /** @type {RoleView[]} */
    let roles = [];
    const findRole = (/** @type {string | undefined} */ name) =>
      roles.find((preset) => preset.name === name);
    const getDefaultId = (/** @type {RoleView | undefined} */ preset) =>
      preset?.name.toUpperCase() ?? "";
    const show = () => {
      const options = roles.map(({ name, description }) => [name, `${name}: ${description}`]);
      setSelectOptions(select, [["", "None"], ...options], values.preset ?? "");
      const preapproved = (findRole(values.preset)?.needs ?? []).flatMap(
        (need) => PREAPPROVED_ACTIONS[need] ?? [],
      );
      setText(
        note,
        preapproved.length ? `It may ${preapproved.join(" and ")} without asking.` : "",
      );
    };
    select.addEventListener("change", () => {
      const [old, next] = [findRole(values.preset), findRole(select.value)];
      if (!values.id || values.id === getDefaultId(old)) id.value = values.id = getDefaultId(next);
      if (!values.role || values.role === old?.description) {
        role.value = values.role = next?.description ?? "";
      }
      values.preset = select.value;
      values.permission = next?.permission ?? values.permission;
      for (const radio of this.#permissions.querySelectorAll("input")) {
        radio.checked = radio.value === values.permission;
      }
      show();
      this.#showEngine();
      this.#onChange();
    });
    show();
    api.get("/api/roles").then(
      (fetchedRoles) => {
        roles = fetchedRoles;
        show();
      },
      (error) => setText(note, error.message),
    );
    return h("div", { class: "form" }, createField("Specialist", select), note);
  }

  /** @param {"id" | "role" | "engine_model"} name @param {import("../ui/dom.js").Attributes} attributes */
  #createInput(name, attributes) {
    const input = h("input", { class: "input", autocomplete: "off", ...attributes });
    input.value = this.values[name];
    input.addEventListener("input", () => {
      this.values[name] = input.value.trim();
    });
    return input;
  }

  /** @param {"model" | "engine_model" | "effort"} name */
  #createSelect(name) {
    const select = h("select", { class: "input" });
    select.addEventListener("change", () => {
      this.values[name] = select.value;
      if (name === "model") {
        Object.assign(this.values, { engine_model: "", effort: "" });
        this.#modelInput.value = "";
      }
      if (name === "engine_model" && !this.#getEfforts().includes(this.values.effort)) {
        this.values.effort = "";
      }
      this.#showEngine();
    });
    return select;
  }

  get #selectedEngine() {
    return getCachedEngines().find(({ name }) => name === this.values.model);
  }

  #getEfforts() {
    const models = this.#selectedEngine?.models ?? [];
    const currentModel = models.find(({ id }) => id === this.values.engine_model);
    return currentModel?.efforts ?? [...new Set(models.flatMap(({ efforts }) => efforts))];
  }

  #showEngine() {
    const { model, engine_model, effort, permission } = this.values;
    const selectedEngine = this.#selectedEngine;
    const engines = getCachedEngines()
      .toSorted((a, b) => +b.installed - +a.installed)
      .map((engine) => {
        const note = engine.problem ? ` (${getEngineStatus(engine).label.toLowerCase()})` : "";
        return [engine.name, getEngineLabel(engine.name) + note.replace("path", "PATH")];
      });
    setSelectOptions(this.#engine, engines, model);

    const models = (selectedEngine?.models ?? []).map(({ id, label }) => [id, label]);
    setSelectOptions(
      this.#model,
      [["", "Default"], ...models.filter(([id]) => id !== "default")],
      engine_model,
    );
    const control = selectedEngine && !models.length ? this.#modelInput : this.#model;
    if (!this.#modelField.contains(control))
      setChildren(this.#modelField, createField("Model", control));
    const efforts = this.#getEfforts().map((level) => [level, level]);
    setSelectOptions(this.#effort, [["", "Default"], ...efforts], effort);
    this.#effort.disabled = this.#effort.length < 2;
    setChildren(
      this.#engineNote,
      renderInlineCode(selectedEngine?.problem),
      selectedEngine?.fix && " ",
      selectedEngine?.fix && h("code", {}, selectedEngine.fix),
    );

    const enforced = selectedEngine?.abilities.permissions ?? Object.keys(PERMISSIONS);
    for (const radio of this.#permissions.querySelectorAll("input")) {
      radio.disabled = !enforced.includes(radio.value) && !radio.checked;
    }
    // Never changed for the user: the only other choice may be a wider one.
    const isUnsupported = !enforced.includes(permission);
    const note = isUnsupported
      ? `${model} cannot enforce this. Choose another.`
      : PERMISSIONS[permission];
    setText(this.#permissionNote, note);
    this.#permissionNote.classList.toggle("warning", isUnsupported || permission === "full");
    for (const radio of this.#permissions.querySelectorAll("input")) {
      radio.setCustomValidity(isUnsupported ? note : "");
    }
  }

  #getParentCandidates() {
    const { id, parents } = this.values;
    const team = [...(getState().agents.get(this.#slug)?.keys() ?? [])];
    return team.filter((other) => other !== id && !parents.includes(other));
  }

  #openParentMenu() {
    const items = this.#getParentCandidates().map((id) => ({
      label: id,
      run: () => this.#setParents([...this.values.parents, id]),
    }));
    openMenu(this.#addParent, "Add a parent", items);
  }

  /** @param {string[]} parents */
  #setParents(parents) {
    this.values.parents = parents;
    this.#showParents();
    [...this.#parents.querySelectorAll("button")].at(-1)?.focus();
    this.#onChange();
  }

  #showParents() {
    const { parents } = this.values;
    const chips = parents.map((id) => {
      const remove = () => this.#setParents(parents.filter((other) => other !== id));
      return h("span", { class: "parent" }, id, createIconButton("close", `Remove ${id}`, remove));
    });
    setChildren(
      this.#parents,
      chips.length ? chips : h("span", { class: "field-note" }, "None: it works for you alone."),
      this.#getParentCandidates().length > 0 && this.#addParent,
    );
  }
}
