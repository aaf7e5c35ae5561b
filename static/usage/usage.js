/** `<usage-view>`: the plans' windows, and tokens and cost by day, agent and engine. */

import { api } from "../api/client.js";
import { getEngineLabel } from "../chat/labels.js";
import { statusBarItems } from "../shell/slots.js";
import { reloadOnEvents } from "../state/refresh.js";
import {
  createEmptyState,
  createGauge,
  createSegmentedControl,
  defineCommandItem,
  ErrorMessage,
} from "../ui/components.js";
import { Component, h, setChildren } from "../ui/dom.js";
import { formatCost, formatTime, formatTokens, sumTokens } from "../ui/format.js";
import { openWindow } from "../ui/intents.js";
import { createProjectFilter } from "../ui/project-filter.js";
import { windowKinds } from "../windows/kinds.js";
import { watchPlans } from "./plans.js";

/** @import {UsageTotal} from "../api/schema.d.ts" */

const GROUPINGS = { agent: "Agent", engine: "Engine", day: "Day" };
const PERIODS = { 7: "7 days", 30: "30 days", 90: "90 days" };
const DAY_MS = 86_400_000;
const DAY_FORMAT = new Intl.DateTimeFormat([], { month: "short", day: "numeric", timeZone: "UTC" });

class UsageView extends Component {
  /** @param {AbortSignal} signal */
  mount(signal) {
    const query = new URLSearchParams({ days: "30" });
    const errorMessage = new ErrorMessage();
    const plans = h("div", { class: "plans" });
    const spending = h("div", { class: "spending" });
    const load = async () => {
      const days = Number(query.get("days"));
      const [agents, engines, byDay] = await Promise.all(
        Object.keys(GROUPINGS).map((by) => api.get(`/api/usage?${query}&by=${by}`)),
      );
      errorMessage.show();
      setChildren(
        spending,
        byDay.length ? renderReport(agents, engines, byDay, days) : createNoUsage(),
      );
    };
    const reload = reloadOnEvents(
      () => load().catch(errorMessage.show),
      (event) => event.type === "turn",
      signal,
    );
    /** @param {string} name */
    const createQuerySetter = (name) => (/** @type {string} */ value) => {
      if (value) query.set(name, value);
      else query.delete(name);
      reload();
    };
    setChildren(
      this,
      h(
        "div",
        { class: "pane-bar" },
        createSegmentedControl("Period", PERIODS, "30", createQuerySetter("days")),
        createProjectFilter(createQuerySetter("project"), signal),
      ),
      errorMessage.element,
      h(
        "div",
        { class: "pane-body", role: "group", tabindex: 0, "aria-label": "Usage" },
        plans,
        spending,
      ),
    );
    watchPlans((values) => setChildren(plans, values.map(renderPlanCard)), signal);
  }
}

const createNoUsage = () =>
  createEmptyState(
    "usage",
    "Nothing used in this period",
    "Send an agent a request. Its tokens show here, and its plan's limits once its CLI reports them.",
  );

/** @param {import("./plans.js").Plan} plan */
const renderPlanCard = ({ engine, at, windows }) =>
  h(
    "div",
    { class: "plan-card" },
    h("h3", {}, `${engine} plan`, h("span", { class: "faint" }, `as of ${formatTime(at)}`)),
    windows.map(({ name, used, status, reset }) =>
      h(
        "div",
        { class: `plan-window is-${status}` },
        h("span", {}, name, " ", h("b", {}, `${used}%`)),
        h("span", { class: "faint" }, reset),
        createGauge(used / 100),
      ),
    ),
  );

/** @param {UsageTotal[]} totals @param {(total: UsageTotal) => number} getValue */
const sum = (totals, getValue) => totals.reduce((values, total) => values + getValue(total), 0);

/** @param {UsageTotal} total */
const getTokenCount = ({ usage }) => sumTokens(usage);

/** @param {UsageTotal[]} agents @param {UsageTotal[]} engines @param {UsageTotal[]} byDay @param {number} days */
function renderReport(agents, engines, byDay, days) {
  const hasCost = byDay.some(({ usage }) => usage.cost !== null);
  const figures = {
    Tokens: formatTokens(sum(byDay, getTokenCount)),
    Output: formatTokens(sum(byDay, ({ usage }) => usage.output)),
    Turns: sum(byDay, ({ turns }) => turns).toLocaleString("en"),
    Cost: hasCost ? formatCost(sum(byDay, ({ usage }) => usage.cost ?? 0)) : "–",
  };
  const sortByTokens = (/** @type {UsageTotal[]} */ values) =>
    values.toSorted((a, b) => getTokenCount(b) - getTokenCount(a));
  return [
    h(
      "dl",
      { class: "figures" },
      Object.entries(figures).map(([name, value]) =>
        h("div", {}, h("dt", {}, name), h("dd", {}, value)),
      ),
    ),
    renderDailyChart(byDay, days),
    renderTable(GROUPINGS.agent, sortByTokens(agents), String),
    renderTable(GROUPINGS.engine, sortByTokens(engines), getEngineLabel),
    renderTable(GROUPINGS.day, byDay.toReversed(), formatDay),
    h(
      "p",
      { class: "faint" },
      "Cost is what the engine reports, at API prices. A subscription is not billed by it.",
    ),
  ];
}

/** @param {string} day Such as 2027-01-02. */
const formatDay = (day) => DAY_FORMAT.format(new Date(day));

/** A column for every day, idle ones too. The table of days says the same in words. @param {UsageTotal[]} byDay @param {number} days */
function renderDailyChart(byDay, days) {
  const today = new Date();
  const last = Math.max(
    Date.UTC(today.getFullYear(), today.getMonth(), today.getDate()),
    Date.parse(byDay[byDay.length - 1].key), // the server's day may be ahead
  );
  const keys = Array.from({ length: days }, (_, index) =>
    new Date(last - (days - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
  const counts = new Map(byDay.map((total) => [total.key, getTokenCount(total)]));
  const maxTokens = Math.max(...counts.values());
  const bars = keys.map((key) => {
    const bar = createGauge((counts.get(key) ?? 0) / (maxTokens || 1));
    bar.title = `${formatDay(key)}: ${formatTokens(counts.get(key) ?? 0)} tokens`;
    return bar;
  });
  const labels = [
    formatDay(keys[0]),
    `at most ${formatTokens(maxTokens)} a day`,
    formatDay(keys[days - 1]),
  ];
  return h(
    "div",
    { class: "days", role: "img", "aria-label": "Tokens by day" },
    h("div", { class: "days-bars" }, bars),
    h(
      "div",
      { class: "days-axis" },
      labels.map((label) => h("span", {}, label)),
    ),
  );
}

/** @param {string} by @param {UsageTotal[]} totals @param {(key: string) => string} label */
function renderTable(by, totals, label) {
  const maxTokens = Math.max(1, ...totals.map(getTokenCount));
  const rows = totals.map((total) => {
    const { input, output, cache_read, cache_write, cost: dollars } = total.usage;
    const title = `${formatTokens(input)} in, ${formatTokens(output)} out, ${formatTokens(cache_read)} read from the cache, ${formatTokens(cache_write)} written to it`;
    return h(
      "tr",
      {},
      h("th", { scope: "row", class: "truncate" }, label(total.key)),
      h(
        "td",
        { title },
        h(
          "span",
          {},
          createGauge(getTokenCount(total) / maxTokens),
          formatTokens(getTokenCount(total)),
        ),
      ),
      h("td", {}, total.turns),
      h("td", {}, dollars === null ? "–" : formatCost(dollars)),
    );
  });
  const headers = [by, "Tokens", "Turns", "Cost"].map((name) => h("th", { scope: "col" }, name));
  return h(
    "table",
    { "aria-label": `By ${by.toLowerCase()}` },
    h("thead", {}, h("tr", {}, headers)),
    h("tbody", {}, rows),
  );
}

customElements.define("usage-view", UsageView);
windowKinds.set("usage-view", { icon: "usage", getHeading: () => ({ title: "Usage" }) });
statusBarItems.push(
  defineCommandItem(
    "usage-button",
    () => ({
      id: "usage",
      title: "Usage and plan limits",
      icon: "usage",
      keys: "Chord+U",
      run: () => openWindow("usage-view", {}),
    }),
    "Usage",
  ),
);
