/** Adding a directory as a project, after showing what that creates and allows. */

import { api } from "../api/client.js";
import { watchState } from "../state/store.js";
import { h, setChildren, setText } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";
import { showProject } from "../ui/intents.js";
import { createField, setSelectOptions } from "./agent-form.js";
import { openFormDialog } from "./form-dialog.js";
import { createRoster, createRosterRow, renderImportPreview } from "./import-preview.js";

/** @import {ProjectPreview} from "../api/schema.d.ts" */

/**
 * @typedef {{path: string, body: object, action: string, shown: import("../ui/dom.js").Child[]}} SubmitPlan
 */

const IMPORT = "import";
const NO_ENGINE = "The team needs one to work: Engines, in the bottom bar, says how to install it.";

export function openAddProjectDialog() {
  const input = h("input", { class: "input", required: true, spellcheck: "false" });
  input.placeholder = "~/code/shop";
  const team = h("select", { class: "input" });
  const engine = h("select", { class: "input" });
  const stackNote = h("p", { class: "field-note" });
  const noEngineNote = h("p", { class: "field-note" });
  const row = h(
    "div",
    { class: "form-row team" },
    createField("Team", team),
    createField("Engine", engine),
  );
  const choices = h("div", { class: "form" }, stackNote, row, noEngineNote);
  const outcome = h("div", { class: "form", role: "status" });
  /** @type {SubmitPlan | undefined} */
  let plan;
  let latestRequestId = 0;
  /** @type {string[]} */
  let installed = [];

  /** @param {SubmitPlan} [next] */
  function showPlan(next) {
    plan = next;
    const hint = "A directory on the machine where AgentUI runs. No file in it is replaced.";
    setChildren(outcome, next?.shown ?? h("p", { class: "field-note" }, hint));
    setText(confirm, next?.action ?? "Preview");
    if (next) outcome.scrollIntoView({ block: "nearest" });
  }

  /** Drops its outcome if the user has typed or chosen again meanwhile. */
  async function preview() {
    const requestId = ++latestRequestId;
    const root = input.value;
    if (choices.hidden) {
      const [projectPreview, teams] = await Promise.all([
        api.post("/api/projects/preview", { root }),
        api.get("/api/teams"),
      ]);
      if (requestId !== latestRequestId) return;
      if (projectPreview.exists) return showPlan(buildAddPlan(projectPreview, {}));
      showTeamOptions(projectPreview, teams);
    }
    const next = await fetchPlan(root, team.value, engine.value);
    if (requestId === latestRequestId) showPlan(next);
  }

  /** @param {ProjectPreview} projectPreview @param {{name: string, description: string}[]} teams */
  function showTeamOptions({ stack, engines, suggested, importable }, teams) {
    const teamOptions = teams.map(({ name, description }) => [name, `${name}: ${description}`]);
    if (importable.length) teamOptions.unshift([IMPORT, `Import from ${importable.join(", ")}`]);
    setSelectOptions(
      team,
      [...teamOptions, ["", "Just one agent"]],
      importable.length ? IMPORT : suggested,
    );
    installed = engines.length ? engines : ["claude"];
    showEngineOptions();
    noEngineNote.hidden = engines.length > 0;
    setChildren(noEngineNote, h("strong", {}, "No CLI was found. "), NO_ENGINE);
    const tests = stack.test
      ? ["tested with ", h("code", {}, stack.test)]
      : "no test command found";
    setChildren(stackNote, stack.languages.join(", ") || "No language found", "; ", tests, ".");
    choices.hidden = false;
  }

  function showEngineOptions() {
    const engineOptions = installed.map((name) => [name, name]);
    if (team.value === IMPORT)
      setSelectOptions(engine, [["", "As the files say"], ...engineOptions], "");
    else
      setSelectOptions(
        engine,
        engineOptions,
        installed.includes(engine.value) ? engine.value : installed[0],
      );
    engine.disabled = team.value === "demo";
  }

  async function submit() {
    if (!plan) {
      await preview();
      // A second Enter must not allow what nobody has read.
      if (/** @type {SubmitPlan | undefined} */ (plan)?.action.startsWith("Allow")) cancel.focus();
      return;
    }
    const { slug } = await api.post(plan.path, plan.body).catch((error) => {
      showPlan();
      throw error;
    });
    dialog.close();
    showOnceListed(slug);
  }

  const { dialog, confirm, cancel, problem } = openFormDialog({
    title: "Add a project",
    body: [createField("Directory", input), choices, outcome],
    action: "",
    submit,
  });
  input.addEventListener("input", () => {
    latestRequestId++;
    choices.hidden = true;
    showPlan();
  });
  team.addEventListener("change", showEngineOptions);
  choices.addEventListener("change", () => {
    showPlan();
    problem.show();
    preview().catch(problem.show);
  });
  choices.hidden = true;
  showPlan();
  input.focus();
}

/** @param {string} root @param {string} team @param {string} engine @returns {Promise<SubmitPlan>} */
async function fetchPlan(root, team, engine) {
  if (team === IMPORT) {
    const selection = engine ? { engine } : {};
    const report = await api.post("/api/imports/preview", { root, ...selection });
    const body = { root: report.root, digest: report.digest, ...selection };
    return {
      path: "/api/imports",
      body,
      action: "Allow and import",
      shown: renderImportPreview(report),
    };
  }
  const selection = team ? { team, engine } : { engine };
  return buildAddPlan(await api.post("/api/projects/preview", { root, ...selection }), selection);
}

/** @param {ProjectPreview} preview @param {object} selection @returns {SubmitPlan} */
function buildAddPlan(preview, selection) {
  return {
    path: "/api/projects",
    body: { root: preview.root, approve: preview.changes, ...selection },
    action: preview.changes.length || preview.grants.length ? "Allow and add" : "Add project",
    shown: renderProjectPreview(preview),
  };
}

/** @param {string} slug */
function showOnceListed(slug) {
  const controller = new AbortController();
  watchState(
    (state) => state.projects?.some((project) => project.slug === slug),
    (listed) => {
      if (!listed) return;
      controller.abort();
      showProject(slug);
    },
    controller.signal,
  );
}

/** @param {ProjectPreview} preview */
function renderProjectPreview({ root, exists, creates, changes, grants, agents }) {
  const files = creates.map((path) => h("li", {}, createIcon("plus"), h("code", {}, path)));
  const members = agents.map(({ id, role, permission }) => createRosterRow(id, role, permission));
  const permissionItems = [...changes, ...grants].map((change) => h("li", {}, change));
  return [
    // First, so that a long team cannot push what is being allowed off screen.
    permissionItems.length
      ? h(
          "div",
          { class: "callout is-needs-you asks" },
          createIcon("warning"),
          h(
            "div",
            {},
            h("b", {}, "It asks for more than the defaults"),
            h("ul", {}, permissionItems),
          ),
        )
      : h("p", { class: "field-note" }, "It asks for nothing beyond the default permissions."),
    !exists && agents.length > 1 && createRoster("The team", members),
    h(
      "p",
      { class: "project-root" },
      h("code", {}, root),
      exists ? " is a project already, so nothing is created." : " gains:",
    ),
    files.length > 0 && h("ul", { class: "creates", "aria-label": "Files to create" }, files),
  ];
}
