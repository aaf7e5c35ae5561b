/** `<schedules-menu>`: the top bar's dropdown of every project's schedules. */

import { api } from "../api/client.js";
import { topBarItems } from "../shell/slots.js";
import { getState, watchState } from "../state/store.js";
import { addCommands } from "../ui/commands.js";
import { createButton, createEmptyState, createKeyedList } from "../ui/components.js";
import { Component, h, setChildren } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";
import { showErrorToast } from "../ui/intents.js";
import { openScheduleDialog } from "./form.js";
import { ScheduleRow } from "./row.js";

/** @import {Schedule} from "../state/types.js" */

class SchedulesMenu extends Component {
  /** @param {AbortSignal} signal */
  mount(signal) {
    const project = this.getAttribute("project") ?? "";
    const panel = h("div", { class: "menu schedules", id: "schedules", popover: "auto" });
    const toggleScheduler = () =>
      api.put("/api/scheduler", { enabled: !getState().isSchedulerEnabled }).catch(showErrorToast);
    const schedulerSwitch = createButton("Schedules", "ghost small switch", toggleScheduler);
    schedulerSwitch.role = "switch";
    const openDialog = () => {
      panel.hidePopover();
      openScheduleDialog(project);
    };
    const canCreate = () =>
      getState().isSchedulerEnabled && Boolean(getState().agents.get(project)?.size);
    const addButton = createButton([createIcon("plus"), "New schedule"], "small", openDialog);
    const disabledNote = h(
      "p",
      { class: "schedule-note" },
      "Nothing runs, and nothing can be scheduled.",
    );
    const list = h("div", { role: "list" });
    const emptyState = createEmptyState(
      "queued",
      "No schedules",
      "Run an agent later, or repeatedly.",
    );
    const renderRows = createKeyedList(
      list,
      (/** @type {Schedule} */ schedule) => schedule.id,
      (schedule) => new ScheduleRow(schedule, project),
    );
    const label = h("span");
    const menuButton = h(
      "button",
      {
        type: "button",
        class: "icon-button labelled",
        popovertarget: "schedules",
        "aria-label": "Schedules",
      },
      createIcon("queued"),
      label,
    );
    let timer = 0;
    function render() {
      clearTimeout(timer);
      label.textContent = getState().isSchedulerEnabled ? "Schedules" : "Schedules off";
      if (!panel.matches(":popover-open")) return;
      schedulerSwitch.ariaChecked = String(getState().isSchedulerEnabled);
      addButton.disabled = !canCreate();
      disabledNote.hidden = getState().isSchedulerEnabled;
      emptyState.hidden = getState().schedules.size > 0;
      const rootTasks = getState()
        .unfinishedTasks.values()
        .filter((task) => !task.parent);
      const taskBySchedule = new Map(rootTasks.map((task) => [task.schedule, task]));
      const getSortRank = (/** @type {Schedule} */ schedule) => Number(schedule.state === "done");
      const schedules = [...getState().schedules.values()].sort(
        (a, b) => getSortRank(a) - getSortRank(b),
      );
      for (const [index, row] of renderRows(schedules).entries())
        row.render(taskBySchedule.get(schedules[index].id));
      timer = window.setTimeout(render, 1000);
    }
    panel.addEventListener("toggle", render);
    watchState(
      (state) => [state.schedules, state.isSchedulerEnabled, state.unfinishedTasks],
      render,
      signal,
    );
    addCommands(
      [
        { id: "schedules", title: "Schedules", icon: "queued", run: () => panel.showPopover() },
        {
          id: "new-schedule",
          title: "New schedule",
          icon: "plus",
          run: openDialog,
          when: canCreate,
        },
      ],
      signal,
    );
    this.className = "bar-item";
    setChildren(
      panel,
      h("div", { class: "schedule-line" }, schedulerSwitch, addButton),
      disabledNote,
      list,
      emptyState,
    );
    setChildren(this, menuButton, panel);
  }
}

customElements.define("schedules-menu", SchedulesMenu);
topBarItems.push("schedules-menu");
