/** Editing and removing an agent. */

import { api, getAgentPath } from "../api/client.js";
import { getState } from "../state/store.js";
import { createButton } from "../ui/components.js";
import { h } from "../ui/dom.js";
import { showToast } from "../ui/intents.js";
import { AgentForm } from "./agent-form.js";
import { openFormDialog } from "./form-dialog.js";

/** @param {string} slug @param {string} id */
export function openEditAgentDialog(slug, id) {
  const agent = getState().agents.get(slug)?.get(id);
  if (!agent) return;
  const { role, engine, parents, configured } = agent;
  /** @type {import("./agent-form.js").AgentFields} */
  const original = {
    id,
    role,
    model: engine,
    engine_model: configured.model ?? "",
    effort: configured.effort ?? "",
    permission: configured.permission,
    parents,
  };
  const form = new AgentForm(slug, { ...original }, { isNew: false });

  // Only what changed is sent: to send a key is to approve it, and to write it in the file.
  const submit = async () => {
    const changed = Object.entries(form.values).filter(
      ([key, value]) =>
        String(value) !== String(original[/** @type {keyof typeof original} */ (key)]) ||
        (key === "engine_model" && form.values.model !== engine),
    );
    const keys = Object.fromEntries(changed);
    if (changed.length) await api.patch(getAgentPath(slug, id), keys);
    // A choice made earlier in the chat would override this one.
    const cleared = {
      ...("engine_model" in keys && { model: null }),
      ...("effort" in keys && { effort: null }),
    };
    if (Object.keys(cleared).length) await api.put(`${getAgentPath(slug, id)}/overrides`, cleared);
    dialog.close();
  };
  const title = `Edit ${id}`;
  const { dialog, cancel } = openFormDialog({
    title,
    body: [form.element],
    action: "Save",
    submit,
  });
  cancel.before(
    createButton("Remove…", "ghost danger back", () => {
      dialog.close();
      dialog.remove();
      openRemoveAgentDialog(slug, id);
    }),
  );
  form.first.focus();
}

/** @param {string} slug @param {string} id */
export function openRemoveAgentDialog(slug, id) {
  const edges = getState().edges.get(slug) ?? [];
  const workers = edges.filter(({ parent }) => parent === id).map(({ child }) => child);
  const names = new Intl.ListFormat("en").format(workers);
  const { dialog, confirm, cancel } = openFormDialog({
    title: `Remove ${id}?`,
    body: [
      h("p", {}, "It leaves the graph and project.yaml. Its files and conversations stay."),
      ...(workers.length ? [h("p", {}, `${names} will no longer work for it.`)] : []),
    ],
    action: `Remove ${id}`,
    async submit() {
      await api.delete(getAgentPath(slug, id));
      dialog.close();
      showToast(`Removed ${id}. Its files stay.`);
    },
  });
  confirm.className = "button danger";
  cancel.focus();
}
