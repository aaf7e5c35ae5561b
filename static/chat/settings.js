// The agent's model, effort and plan mode, shown and picked under the composer.

import { api } from "../api/client.js";
import { getState, watchState } from "../state/store.js";
import { h, setChildren, setText } from "../ui/dom.js";
import { formatTokens } from "../ui/format.js";
import { createIcon } from "../ui/icons.js";
import { showErrorToast } from "../ui/intents.js";
import { openMenu } from "../ui/menu.js";
import { fetchEfforts, fetchModels } from "./catalog.js";
import { getEngineLabel } from "./labels.js";

/** @import {Agent} from "../state/types.js" */
/** @import {ChatTarget} from "./chat-target.js" */

/** @param {ChatTarget} chatTarget @param {AbortSignal} signal */
export function createAgentSettings(chatTarget, signal) {
  /** @param {object} change */
  const setOverride = (change) =>
    api.put(`${chatTarget.path}/overrides`, change).catch(showErrorToast);

  /**
   * @param {"model" | "effort"} key @param {string} name
   * @param {(agent: Agent) => Promise<{id: string, label: string}[]>} load
   */
  function createPicker(key, name, load) {
    const label = h("span", { class: "truncate" });
    const button = h(
      "button",
      { type: "button", class: "button ghost small", title: name, "aria-haspopup": "menu" },
      h("span", { class: "visually-hidden" }, `${name}: `),
      label,
      createIcon("chevron-down"),
    );
    async function open() {
      const agent = chatTarget.getAgent(getState());
      if (!agent) return;
      const items = (await load(agent)).map(({ id, label }) => ({
        label,
        hint: id === agent[key] ? "Selected" : undefined,
        run: () => setOverride({ [key]: id }),
      }));
      const hint = agent.configured[key] ?? "the engine's default";
      const reset = { label: "As in project.yaml", hint, run: () => setOverride({ [key]: null }) };
      openMenu(button, name, items.length ? [...items, null, reset] : [reset]);
    }
    button.addEventListener("click", () => open().catch(showErrorToast));
    return { button, label };
  }

  const model = createPicker("model", "Model", fetchModels);
  const effort = createPicker("effort", "Effort", async (agent) =>
    (await fetchEfforts(agent)).map((id) => ({ id, label: id })),
  );
  const plan = h("span", { class: "badge plan", title: "Reads only. /plan turns it off." }, "plan");
  const context = h("span", { class: "chat-context truncate" });
  watchState(
    (state) => chatTarget.getAgent(state),
    (agent) => {
      if (!agent) return;
      setText(model.label, [getEngineLabel(agent.engine), agent.model].filter(Boolean).join(" · "));
      setText(effort.label, agent.effort ?? "effort");
      effort.button.hidden = agent.scripted;
      plan.hidden = agent.permission !== "plan";
      const { used = 0, size = null } = agent.context ?? {};
      const fallbackLabel =
        agent.ran_on && agent.ran_on !== agent.engine && `ran on ${agent.ran_on}`;
      const contextUsage = used &&
        size && [`${Math.round((100 * used) / size)}%`, h("span", {}, " context")];
      setChildren(context, fallbackLabel || contextUsage || "");
      context.title = size ? `${formatTokens(used)} of ${formatTokens(size)} tokens` : "";
    },
    signal,
  );
  return h("div", { class: "chat-settings" }, model.button, effort.button, plan, context);
}
