/** The top bar's buttons for adding a project and an agent. */

import { topBarItems } from "../shell/slots.js";
import { getState, watchState } from "../state/store.js";
import { addCommands, formatShortcut } from "../ui/commands.js";
import { defineCommandItem } from "../ui/components.js";
import { Component, h, setChildren } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";
import { openAddAgentDialog } from "./add-agent.js";
import { openAddProjectDialog } from "./add-project.js";
import { openImportDialog } from "./import-preview.js";

const SHORTCUT = "Chord+N";

class AddAgentButton extends Component {
  /** @param {AbortSignal} signal */
  mount(signal) {
    const slug = this.getAttribute("project") ?? "";
    const run = () => openAddAgentDialog(slug);
    const title = `Add an agent (${formatShortcut(SHORTCUT)})`;
    const attributes = { type: "button", class: "button", "aria-label": "+ agent", title };
    const button = h(
      "button",
      { ...attributes, onclick: run },
      createIcon("plus"),
      h("span", {}, "agent"),
    );
    this.className = "bar-item";
    setChildren(this, button);
    const importIntoProject = () =>
      openImportDialog(getState().projects?.find((project) => project.slug === slug)?.root ?? "");
    const when = () => !button.disabled;
    addCommands(
      [
        { id: "agents.add", title: "Add an agent", icon: "plus", keys: SHORTCUT, when, run },
        { id: "agents.import", title: "Import agents", icon: "plus", when, run: importIntoProject },
      ],
      signal,
    );
    watchState(
      (state) => state.agents.has(slug),
      (loaded) => button.toggleAttribute("disabled", !loaded),
      signal,
    );
  }
}

customElements.define("add-agent-button", AddAgentButton);
topBarItems.push("add-agent-button");
topBarItems.unshift(
  defineCommandItem("add-project-button", () => ({
    id: "projects.add",
    title: "Add a project",
    icon: "plus",
    run: openAddProjectDialog,
  })),
);
