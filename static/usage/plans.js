/** Each plan's usage windows, as its CLI last reported them, and `<plan-meter>` in the top bar. */

import { api } from "../api/client.js";
import { topBarItems } from "../shell/slots.js";
import { startInterval } from "../state/refresh.js";
import { getState, syncSnapshot, watchState } from "../state/store.js";
import { createGauge } from "../ui/components.js";
import { Component, h, setAttributes, setChildren } from "../ui/dom.js";
import { formatTime } from "../ui/format.js";
import { openWindow } from "../ui/intents.js";

/** @import {Limits} from "../api/schema.d.ts" */
/** @typedef {{short: string, name: string, used: number, status: string, reset: string,
 *   left?: string}} UsageWindow */
/** @typedef {{engine: string, at: number, windows: UsageWindow[]}} Plan */

const MAX_PLANS_IN_BAR = 3;

/** `40m`, `2h 05m`, `3d 4h`. @param {number} seconds */
function formatTimeLeft(seconds) {
  const minutes = Math.ceil(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  return hours ? `${hours}h ${String(minutes % 60).padStart(2, "0")}m` : `${minutes}m`;
}

/** @param {Limits["windows"][number]} window @param {number} at When it was reported. @returns {UsageWindow} */
function describeWindow({ minutes, used, resets }, at) {
  const left = (resets ?? at + minutes * 60) - Date.now() / 1000;
  const short = minutes % 1440 ? `${+(minutes / 60).toFixed(1)}h` : `${minutes / 1440}d`;
  const name = { 300: "Five hours", 10080: "Week" }[minutes] ?? short;
  if (left <= 0) return { short, name, used: 0, status: "idle", reset: "has reset" };
  return {
    short,
    name,
    used: used < 100 ? Math.min(Math.round(used), 99) : 100,
    status: used >= 100 ? "error" : used >= 80 ? "needs-you" : "idle",
    left: resets ? formatTimeLeft(left) : undefined,
    reset: resets
      ? `resets in ${formatTimeLeft(left)}, ${formatTime(resets)}`
      : "reset time unknown",
  };
}

/** Renders now, on a report, and when elapsed time changes the text. @param {(plans: Plan[]) => void} render @param {AbortSignal} signal */
export function watchPlans(render, signal) {
  /** @type {string | undefined} */
  let shown;
  const renderIfChanged = () => {
    const plans = [...getState().limits.values()]
      .filter(({ windows }) => windows.length)
      .sort((a, b) => a.engine.localeCompare(b.engine))
      .map(({ engine, at, windows }) => ({
        engine,
        at,
        windows: windows
          .toSorted((a, b) => a.minutes - b.minutes)
          .map((w) => describeWindow(w, at)),
      }));
    if (JSON.stringify(plans) === shown) return;
    shown = JSON.stringify(plans);
    render(plans);
  };
  watchState((state) => state.limits, renderIfChanged, signal);
  startInterval(5, renderIfChanged, signal);
}

class PlanMeter extends Component {
  /** @param {AbortSignal} signal */
  mount(signal) {
    const onclick = () => openWindow("usage-view", {});
    const meter = h("button", { type: "button", class: "meter", onclick });
    this.className = "bar-item";
    setChildren(this, meter);
    /** @param {Plan} plan */
    const getMaxUsage = ({ windows }) => Math.max(...windows.map(({ used }) => used));
    watchPlans((plans) => {
      const lines = plans.flatMap(({ engine, windows }) =>
        windows.map(
          ({ name, used, reset }) => `${engine}, ${name.toLowerCase()}: ${used}%, ${reset}`,
        ),
      );
      this.hidden = !plans.length;
      setAttributes(meter, { title: lines.join("\n") });
      const shown = plans
        .toSorted((a, b) => getMaxUsage(b) - getMaxUsage(a))
        .slice(0, MAX_PLANS_IN_BAR);
      setChildren(meter, shown.map(renderCompactPlan));
    }, signal);
  }
}

/** @param {Plan} plan */
const renderCompactPlan = ({ engine, windows }) =>
  h(
    "span",
    { class: "meter-plan" },
    h("b", {}, engine),
    windows.map(({ short, used, status, left }) =>
      h(
        "span",
        { class: `meter-window is-${status}` },
        h("span", {}, short),
        createGauge(used / 100),
        h("span", { class: "meter-used" }, `${used}%`),
        status !== "idle" && left && h("span", { class: "meter-left" }, `resets in ${left}`),
      ),
    ),
  );

customElements.define("plan-meter", PlanMeter);
topBarItems.push("plan-meter");
// A lost connection has its own banner.
syncSnapshot(
  async () => ({ type: "limits-loaded", limits: await api.get("/api/limits") }),
  undefined,
  () => {},
);
