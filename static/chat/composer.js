// Where the user writes: text, files and commands.

import { api, downloadFile, getProjectPath } from "../api/client.js";
import { isOutcomeUnknown } from "../api/idempotency.js";
import { h, setChildren } from "../ui/dom.js";
import { createIcon, createIconButton } from "../ui/icons.js";
import { openChat, showErrorToast } from "../ui/intents.js";
import { createAttachmentPreview } from "./attachments.js";
import { findCommand } from "./catalog.js";
import { CompletionMenu } from "./completion.js";
import {
  describeSendFailure,
  isDraftEmpty,
  joinDrafts,
  loadDraft,
  saveDraft,
  splitDraft,
} from "./draft.js";
import { renderMarkdown } from "./markdown/markdown.js";
import { isComposing } from "./question-card.js";

/** @import {Attachment} from "../api/schema.d.ts" */
/** @import {Draft, OutgoingMessage} from "./draft.js" */
/** @import {ChatTarget} from "./chat-target.js" */

const MAX_UPLOAD_BYTES = 20 * 1024 * 1024;

export class Composer {
  input = h("textarea", { rows: 1, enterkeyhint: "send" });
  #files = h("div", { class: "attachments" });
  #errorMessage = h("p", { class: "chat-problem", role: "alert", hidden: true });
  #output = h("div", { class: "command-output", role: "status" });
  /** @type {Attachment[]} */
  #attachments = [];
  /** @type {Set<File>} */
  #uploading = new Set();
  /** @type {OutgoingMessage[]} Sent in order, and part of the saved draft until the server has them. */
  #sending = [];
  /** @type {OutgoingMessage[]} Back in the text box, although the server may have them. */
  #unconfirmed = [];
  /** @type {Promise<unknown>} */
  #uploads = Promise.resolve();
  #completion;
  #chatTarget;
  #onSend;

  /** @param {ChatTarget} chatTarget @param {HTMLElement[]} controls @param {() => void} onSend */
  constructor(chatTarget, controls, onSend) {
    this.#chatTarget = chatTarget;
    this.#onSend = onSend;
    this.#completion = new CompletionMenu(this.input, chatTarget);
    this.input.ariaLabel = this.input.placeholder = `Message ${chatTarget.agent}`;
    this.input.addEventListener("keydown", (event) => this.#handleKeydown(event));
    this.input.addEventListener("input", () => this.#saveDraft());
    this.input.addEventListener("paste", (event) => {
      // A spreadsheet or a document copies a picture of its text too.
      const { files, types } = event.clipboardData ?? new DataTransfer();
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.attachFiles(files);
    });
    const fileInput = h("input", { type: "file", multiple: true, hidden: true });
    fileInput.addEventListener("change", () => {
      this.attachFiles(fileInput.files ?? []);
      fileInput.value = "";
    });
    const send = createSendButton(() => this.#send());
    const attach = createIconButton("attach", "Attach files", () => fileInput.click());
    const bar = h("div", { class: "composer-bar" }, attach, fileInput, controls, send);
    const box = h(
      "div",
      { class: "composer-box" },
      this.#completion.element,
      this.#files,
      this.input,
      bar,
    );
    this.element = h("div", { class: "composer" }, this.#output, this.#errorMessage, box);
    const saved = loadDraft(chatTarget.path);
    this.#unconfirmed = saved.unconfirmed ?? [];
    this.#setDraft(saved);
  }

  /** @param {Iterable<File>} files */
  attachFiles(files) {
    this.#uploads = Promise.all([this.#uploads, ...[...files].map((file) => this.#upload(file))]);
    this.input.focus();
  }

  /** Returns a withdrawn message. @param {Draft} message */
  restoreMessage(message) {
    this.#setDraft(joinDrafts([message, this.#draft]));
    this.input.focus();
  }

  /** Closes a command's reply, and returns whether one was open. */
  closeOutput() {
    const open = this.#output.hasChildNodes();
    this.#output.replaceChildren();
    return open;
  }

  get #draft() {
    return { text: this.input.value, attachments: this.#attachments };
  }

  /** @param {Draft} draft */
  #setDraft({ text, attachments }) {
    if (this.input.value !== text) this.input.value = text;
    this.#attachments = attachments;
    const chips = attachments.map((file) => {
      const remove = createIconButton("close", `Remove ${file.name}`, () => {
        this.#setDraft({
          ...this.#draft,
          attachments: attachments.filter((other) => other !== file),
        });
        this.input.focus();
      });
      return createChip(createAttachmentPreview(file), file.name, remove);
    });
    const uploadChips = [...this.#uploading].map((file) =>
      createChip(createIcon("queued"), `Uploading ${file.name}`),
    );
    setChildren(this.#files, chips, uploadChips);
    this.#saveDraft();
  }

  #saveDraft() {
    if (isDraftEmpty(this.#draft)) this.#unconfirmed = [];
    const saved = saveDraft(this.#chatTarget.path, {
      ...joinDrafts([...this.#sending, this.#draft]),
      unconfirmed: [...this.#sending, ...this.#unconfirmed],
    });
    if (!saved) this.#showError("This draft is too long for the browser to keep across a reload.");
  }

  /** @param {string} message */
  #showError(message) {
    this.#errorMessage.textContent = message;
    this.#errorMessage.hidden = !message;
  }

  /** @param {KeyboardEvent} event */
  #handleKeydown(event) {
    if (isComposing(event)) return;
    if (this.#completion.handleKey(event)) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      // The focus comes here from an answered card, perhaps with Enter still held.
      if (!event.repeat) this.#send();
    }
  }

  /** @param {File} file */
  async #upload(file) {
    if (file.size > MAX_UPLOAD_BYTES)
      return this.#showError(`${file.name} is over the limit of 20 MB.`);
    this.#uploading.add(file);
    this.#setDraft(this.#draft);
    const path = `${getProjectPath(this.#chatTarget.project)}/uploads?name=${encodeURIComponent(file.name)}`;
    try {
      const stored = await api.post(path, file);
      this.#attachments = [...this.#attachments, stored];
    } catch (error) {
      this.#showError(`${file.name} was not attached. ${/** @type {Error} */ (error).message}`);
    }
    this.#uploading.delete(file);
    this.#setDraft(this.#draft);
  }

  async #send() {
    if (this.#uploading.size) {
      const expected = this.#attachments.length + this.#uploading.size;
      await this.#uploads;
      if (this.#attachments.length < expected) return;
    }
    const messages = splitDraft(this.#draft, this.#unconfirmed);
    if (!messages.length) return;
    const wasIdle = !this.#sending.length;
    this.#sending.push(...messages);
    this.#setDraft({ text: "", attachments: [] });
    this.#completion.close();
    this.closeOutput();
    this.#showError("");
    this.input.focus();
    if (wasIdle) await this.#deliverAll();
  }

  async #deliverAll() {
    while (this.#sending.length) {
      /** @type {Draft[]} */
      let returned;
      try {
        returned = [{ text: "", attachments: await this.#deliver(this.#sending[0]) }];
        this.#sending.shift();
      } catch (error) {
        this.#showError(describeSendFailure(error));
        // Later messages must not overtake one that the server may not have.
        const failed = this.#sending.splice(0, isOutcomeUnknown(error) ? Infinity : 1);
        if (isOutcomeUnknown(error)) this.#unconfirmed.push(...failed);
        returned = failed;
      }
      this.#setDraft(joinDrafts([...returned, this.#draft]));
    }
  }

  /** Returns the attachments that were not used. @param {OutgoingMessage} message */
  async #deliver({ text, attachments, key }) {
    const { path } = this.#chatTarget;
    const command = await findCommand(text);
    const unused = command && !command.attachments ? attachments : [];
    const paths = unused.length ? [] : attachments.map((file) => file.path);
    if (!command) {
      this.#onSend();
      await api.post(`${path}/chat`, { message: text, attachments: paths }, key);
      return [];
    }
    this.#showReply(await api.post(`${path}/command`, { text, attachments: paths }, key));
    if (unused.length)
      this.#showError(`${command.name} takes no attachments, so they are still here.`);
    return unused;
  }

  /** @param {{text: string, focus: string | null, download: string | null}} reply */
  #showReply(reply) {
    if (reply.text) {
      const close = createIconButton(
        "close",
        "Dismiss",
        () => this.closeOutput() && this.input.focus(),
      );
      setChildren(
        this.#output,
        h("div", { tabindex: 0 }, renderMarkdown(reply.text, { breaks: true })),
        close,
      );
    }
    if (reply.focus) openChat(this.#chatTarget.project, reply.focus);
    if (reply.download) downloadFile(reply.download).catch(showErrorToast);
  }
}

/** @param {() => unknown} onclick */
export const createSendButton = (onclick) =>
  h(
    "button",
    {
      type: "button",
      class: "button primary send",
      "aria-label": "Send",
      title: "Send (Enter)",
      onclick,
    },
    createIcon("send"),
  );

/** @param {Element} preview @param {string} name @param {Element} [button] */
const createChip = (preview, name, button) =>
  h("span", { class: "attachment" }, preview, h("span", { class: "truncate" }, name), button);
