/** `<app-shell>`: the top bar, the sidebar, the graph with its windows, and the taskbar. */

import { AgentGraph } from "../graph/graph.js";
import { loadSetting, saveSetting } from "../state/storage.js";
import { getState, watchState } from "../state/store.js";
import { addCommands, createCommandButton } from "../ui/commands.js";
import { Component, h, setAttributes, setChildren } from "../ui/dom.js";
import { narrowViewport } from "../ui/geometry.js";
import { createIcon } from "../ui/icons.js";
import { onIntent } from "../ui/intents.js";
import { WindowManager } from "../windows/window-manager.js";
import { createGraphPlaceholder } from "./empty.js";
import { createConnectionNotice, createProjectNotices } from "./notices.js";
import { showShortcuts } from "./shortcuts.js";
import { sidebarPanels, statusBarItems, topBarItems } from "./slots.js";
import { createProjectTab } from "./tabs.js";
import { toggleTheme } from "./theme.js";
import { createToastList } from "./toasts.js";
import "./agent-list.js";

/** @import {Command} from "../ui/commands.js" */
/** @import {Project} from "../state/types.js" */

class AppShell extends Component {
  #tabs = h("nav", { class: "tabs", "aria-label": "Projects" });
  #topItems = h("div", { class: "bar-items" });
  #statusItems = h("div", { class: "bar-items" });
  #sidebar = h("aside", { class: "sidebar", "aria-label": "Sidebar" });
  #notices = h("div");
  #backdrop = h("div", { class: "backdrop" });
  #graph = new AgentGraph();
  #windowManager = new WindowManager({
    onLayout: (hasLayoutChanged) => this.#handleLayout(hasLayoutChanged),
    focus: () => this.#graph.focus(),
  });
  #sidebarButton = h("button");
  #tileButton = h("button");
  /** @type {string | undefined} */
  #slug;
  #tabsController = new AbortController();
  #projectController = new AbortController();

  /** @param {AbortSignal} signal */
  mount(signal) {
    const [sidebar, theme, shortcuts, ...navigationCommands] = this.#createCommands();
    const [tile, ...windowCommands] = this.#windowManager.createCommands();
    addCommands(
      [...navigationCommands, tile, ...windowCommands, sidebar, theme, shortcuts],
      signal,
    );
    this.#sidebarButton = createCommandButton(sidebar);
    this.#tileButton = createCommandButton(tile);
    const shortcutsButton = createCommandButton(shortcuts);
    const themeButton = createCommandButton(theme);
    for (const button of [this.#tileButton, shortcutsButton, themeButton])
      button.classList.add("wide-only");

    const brand = h("h1", { class: "brand" }, createIcon("graph"), h("span", {}, "AgentUI"));
    const banners = h("div", { class: "banners" }, createConnectionNotice(signal), this.#notices);
    setChildren(
      this,
      h(
        "header",
        { class: "top-bar" },
        this.#sidebarButton,
        brand,
        this.#tabs,
        this.#topItems,
        shortcutsButton,
        themeButton,
      ),
      this.#sidebar,
      h(
        "main",
        {},
        banners,
        h("div", { class: "desk" }, this.#backdrop, this.#windowManager.element),
        createToastList(signal),
      ),
      h(
        "footer",
        { class: "taskbar" },
        this.#windowManager.taskbar,
        this.#statusItems,
        this.#tileButton,
        createConnectionIndicator(signal),
      ),
    );
    this.#setSidebarVisible(!narrowViewport.matches && loadSetting("sidebar", innerWidth >= 1400));
    narrowViewport.addEventListener(
      "change",
      () => narrowViewport.matches && this.#setSidebarVisible(false),
      { signal },
    );

    // On a narrow viewport the sidebar is an overlay, and a press outside it closes it.
    this.querySelector("main")?.addEventListener(
      "pointerdown",
      () => narrowViewport.matches && this.#setSidebarVisible(false),
    );

    this.#windowManager.restoreWindows();
    watchState(
      (state) => state.projects,
      (projects) => projects && this.#renderTabs(projects),
      signal,
    );
    watchState(
      (state) => state.questions.size,
      () => this.#updateTitle(),
      signal,
    );
    watchState(
      (state) => state.connection,
      (connection) => setAttributes(this, { "data-connection": connection }),
      signal,
    );
    onIntent("project", (slug) => this.#selectProject(slug), signal);
    onIntent(
      "window",
      (content) => {
        if (content.attributes.project) this.#selectProject(content.attributes.project);
        if (narrowViewport.matches) this.#setSidebarVisible(false);
        this.#windowManager.open(content);
      },
      signal,
    );
  }

  /** @returns {Command[]} */
  #createCommands() {
    const toggleSidebar = () => {
      this.#setSidebarVisible(Boolean(this.#sidebar.hidden));
      if (!narrowViewport.matches) saveSetting("sidebar", !this.#sidebar.hidden);
    };
    const focusGraph = () => {
      if (this.#windowManager.isBackdropCovered) this.#windowManager.revealBackdrop();
      this.#graph.focus();
    };
    const selectNextProject = () => {
      const slugs = getState().projects?.map(({ slug }) => slug) ?? [];
      this.#selectProject(slugs[(slugs.indexOf(this.#slug ?? "") + 1) % slugs.length]);
      (this.#windowManager.frontFrame ?? this.#graph).focus();
    };
    const hasMultipleProjects = () => (getState().projects?.length ?? 0) > 1;
    return [
      { id: "sidebar", title: "Sidebar", icon: "sidebar", keys: "Chord+S", run: toggleSidebar },
      { id: "theme", title: "Switch between light and dark", icon: "contrast", run: toggleTheme },
      {
        id: "shortcuts",
        title: "Keyboard shortcuts",
        icon: "keyboard",
        keys: "Chord+K",
        run: showShortcuts,
      },
      {
        id: "graph.focus",
        title: "Go to the graph",
        icon: "graph",
        keys: "Chord+G",
        run: focusGraph,
      },
      {
        id: "projects.next",
        title: "Next project",
        icon: "diamond",
        keys: "Chord+P",
        when: hasMultipleProjects,
        run: selectNextProject,
      },
    ];
  }

  /** @param {boolean} isVisible */
  #setSidebarVisible(isVisible) {
    this.#sidebar.hidden = !isVisible;
    this.#sidebarButton.ariaExpanded = String(isVisible);
  }

  /** @param {Project[]} projects */
  #renderTabs(projects) {
    this.#tabsController.abort();
    this.#tabsController = new AbortController();
    const { signal } = this.#tabsController;
    setChildren(
      this.#tabs,
      projects.map((project) =>
        createProjectTab(project, () => this.#selectProject(project.slug), signal),
      ),
    );
    const preferredSlug = this.#slug ?? loadSetting("project", "");
    this.#selectProject(
      (projects.find(({ slug }) => slug === preferredSlug) ?? projects[0])?.slug ?? "",
    );
  }

  /** @param {string} slug */
  #selectProject(slug) {
    for (const tab of this.#tabs.children) {
      setAttributes(tab, { "aria-current": tab.getAttribute("data-project") === slug && "page" });
    }
    if (slug !== this.#slug) {
      this.#tabs.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
      this.#renderProject(slug);
    }
    this.#updateTitle();
  }

  /** @param {string} project */
  #renderProject(project) {
    this.#slug = project;
    saveSetting("project", project);
    this.#projectController.abort();
    this.#projectController = new AbortController();
    const { signal } = this.#projectController;
    /** @param {string} tag */
    const createItem = (tag) => h(tag, { project });
    const sections = sidebarPanels.map(({ title, tag }) =>
      h(
        "details",
        { open: true },
        h("summary", {}, createIcon("chevron-right"), title),
        createItem(tag),
      ),
    );
    setChildren(this.#sidebar, sections);
    setChildren(this.#topItems, topBarItems.map(createItem));
    setChildren(this.#statusItems, statusBarItems.map(createItem));
    setChildren(this.#notices, createProjectNotices(project, signal));
    this.#graph = setAttributes(new AgentGraph(), { project });
    setChildren(this.#backdrop, this.#graph, createGraphPlaceholder(project, signal));
    this.#windowManager.showProject(project);
  }

  #updateTitle() {
    const { projects, questions } = getState();
    const name = projects?.find(({ slug }) => slug === this.#slug)?.name;
    document.title = `${questions.size ? `(${questions.size}) ` : ""}${name ? `${name} · ` : ""}AgentUI`;
  }

  /** @param {boolean} hasLayoutChanged */
  #handleLayout(hasLayoutChanged) {
    const { frontFrame, projectFrames, isBackdropCovered, obstacles } = this.#windowManager;
    this.#backdrop.inert = isBackdropCovered;
    this.#backdrop.toggleAttribute("data-windows", projectFrames.length > 0);
    this.#tileButton.hidden = !projectFrames.length;
    this.#graph.highlightAgent(frontFrame?.state.attributes.agent ?? "");
    this.#graph.setObstacles(obstacles, hasLayoutChanged);
  }
}

/** @param {AbortSignal} signal */
function createConnectionIndicator(signal) {
  const indicator = h("span");
  const indicatorStates = {
    connecting: ["idle", "Connecting"],
    live: ["ok", "Live"],
    lost: ["error", "Offline"],
    "signed-out": ["error", "Signed out"],
  };
  watchState(
    (state) => indicatorStates[state.connection],
    ([status, label]) =>
      setChildren(setAttributes(indicator, { class: `connection is-${status}` }), label),
    signal,
  );
  return indicator;
}

customElements.define("app-shell", AppShell);
