// `<agent-chat project agent [conversation] [seq]>`: all that is inside a chat window.

import { api } from "../api/client.js";
import { getState, watchState } from "../state/store.js";
import { Component, h, setChildren } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";
import { openFile, showErrorToast } from "../ui/intents.js";
import { ChatTarget } from "./chat-target.js";
import { Composer } from "./composer.js";
import { ChatLog } from "./log.js";
import { createOtherConversationsBar, createSecondaryDock } from "./other-conversations.js";
import { createMessageQueue, createOpenQuestions, createStatusLine } from "./pending.js";
import { isComposing } from "./question-card.js";
import { createAgentSettings } from "./settings.js";
import { createToolbar } from "./toolbar.js";

/** @import {Agent, State} from "../state/types.js" */

class AgentChat extends Component {
  /** @type {ChatLog | undefined} */
  #log;
  /** @type {Composer | undefined} */
  #composer;

  focus() {
    // A phone's keyboard would cover what the user came to read.
    const shouldFocusInput = this.#composer && !matchMedia("(pointer: coarse)").matches;
    const focusTarget = shouldFocusInput
      ? this.#composer?.input
      : this.querySelector(".chat-scroller");
    if (focusTarget instanceof HTMLElement) focusTarget.focus({ preventScroll: true });
  }

  /** @param {AbortSignal} signal */
  mount(signal) {
    const chatTarget = new ChatTarget(
      this.getAttribute("project") ?? "",
      this.getAttribute("agent") ?? "",
    );
    const fixedConversation = this.getAttribute("conversation");
    /** @param {State} state */
    const getShownConversation = (state) =>
      fixedConversation ?? chatTarget.getAgent(state)?.conversation ?? null;
    /** @param {State} state */
    const isLive = (state) =>
      !fixedConversation || fixedConversation === chatTarget.getAgent(state)?.conversation;
    const secondaryTarget = new ChatTarget(chatTarget.project, chatTarget.agent, fixedConversation);
    const main = h("div", { class: "chat-main" });
    const dock = h("div", { class: "chat-dock" });
    setChildren(
      this,
      createToolbar(chatTarget, () => getShownConversation(getState()), signal),
      createOtherConversationsBar(chatTarget, getShownConversation, signal),
      main,
      dock,
    );

    watchWithSignal(isLive, signal, (live, valueSignal) => {
      this.#composer = undefined;
      setChildren(
        dock,
        live
          ? this.#createLiveDock(chatTarget, valueSignal)
          : createSecondaryDock(secondaryTarget, valueSignal),
      );
    });
    /** @param {State} state */
    const selectLogKey = (state) => [
      getShownConversation(state),
      isLive(state),
      chatTarget.getAgent(state) !== undefined,
    ];
    watchWithSignal(selectLogKey, signal, (_, valueSignal) => {
      const state = getState();
      const options = {
        conversation: getShownConversation(state),
        seq: Number(this.getAttribute("seq")),
        empty: createEmptyChat(chatTarget.getAgent(state)),
        footer: createStatusLine(isLive(state) ? chatTarget : secondaryTarget, valueSignal),
      };
      this.#log = new ChatLog(options, valueSignal);
      setChildren(main, this.#log.element);
    });
    this.addEventListener("answering", () => this.focus(), { signal });
    this.addEventListener("click", (event) => openLinkedFile(event, chatTarget), { signal });
  }

  /** @param {ChatTarget} chatTarget @param {AbortSignal} signal */
  #createLiveDock(chatTarget, signal) {
    const stop = () => {
      this.focus();
      api.post(`${chatTarget.path}/stop`).catch(showErrorToast);
    };
    const stopButton = h(
      "button",
      { type: "button", class: "button stop", title: "Stop (Esc)", onclick: stop },
      createIcon("stop"),
      "Stop",
    );
    const composer = new Composer(
      chatTarget,
      [createAgentSettings(chatTarget, signal), stopButton],
      () => this.#log?.scrollToEnd(),
    );
    this.#composer = composer;
    watchState(
      (state) => !chatTarget.isBusy(state),
      (idle) => stopButton.toggleAttribute("hidden", idle),
      signal,
    );
    // A message will report whatever keeps the engine from starting.
    api.post(`${chatTarget.path}/warm`).catch(() => {});

    /** @param {KeyboardEvent} event */
    const onEscape = (event) => {
      if (event.key !== "Escape" || event.defaultPrevented || event.repeat || isComposing(event))
        return;
      if (document.querySelector("[popover=auto]:popover-open")) return; // the browser closes it
      if (!composer.closeOutput()) {
        if (!chatTarget.isBusy(getState())) return;
        stop();
      }
      event.preventDefault();
    };
    const frame = /** @type {HTMLElement} */ (this.closest("[role=dialog]") ?? this);
    frame.addEventListener("keydown", onEscape, { signal });
    acceptDrops(this, (files) => composer.attachFiles(files), signal);
    const queue = createMessageQueue(
      chatTarget,
      (message) => composer.restoreMessage(message),
      signal,
    );
    return [createOpenQuestions(chatTarget, signal), queue, composer.element];
  }
}
customElements.define("agent-chat", AgentChat);

/**
 * A `watchState` that gives each value a signal, which aborts when the value changes.
 * @template T
 * @param {(state: State) => T} select @param {AbortSignal} signal
 * @param {(value: T, until: AbortSignal) => void} build
 */
function watchWithSignal(select, signal, build) {
  let controller = new AbortController();
  signal.addEventListener("abort", () => controller.abort());
  const rebuild = (/** @type {T} */ value) => {
    controller.abort();
    controller = new AbortController();
    build(value, controller.signal);
  };
  watchState(select, rebuild, signal);
}

/** @param {Agent | undefined} agent */
function createEmptyChat(agent) {
  if (!agent) return h("div");
  const createKeyHint = (/** @type {string} */ name, /** @type {string} */ description) =>
    h("span", {}, h("kbd", {}, name), ` ${description}`);
  return h(
    "div",
    { class: "empty" },
    createIcon("chat"),
    h("h3", {}, `Give ${agent.id} something to do`),
    h(
      "p",
      {},
      agent.scripted
        ? "This agent is scripted: send it anything to see a run."
        : "Say what you want done. Paste or drop files to attach them.",
    ),
    h(
      "p",
      { class: "chat-keys" },
      createKeyHint("/", "commands"),
      createKeyHint("@", "files"),
      createKeyHint("Esc", "stops"),
    ),
  );
}

/** @param {HTMLElement} dropZone @param {(files: FileList) => void} onDrop @param {AbortSignal} signal */
function acceptDrops(dropZone, onDrop, signal) {
  /** @param {DragEvent} event */
  function handleDrag(event) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    dropZone.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") onDrop(event.dataTransfer.files);
  }
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    dropZone.addEventListener(type, handleDrag, { signal });
  }
}

/** @param {MouseEvent} event @param {ChatTarget} chatTarget */
function openLinkedFile(event, chatTarget) {
  const link = event.target instanceof Element ? event.target.closest("a[data-path]") : null;
  const path = link?.getAttribute("data-path");
  if (!path) return;
  event.preventDefault();
  const root = getState().projects?.find((project) => project.slug === chatTarget.project)?.root;
  openFile(path.startsWith("/") ? path : `${root}/${path}`);
}
