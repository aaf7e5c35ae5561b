/** A task's artifacts: to read, to download, and to write into a directory of the project. */

import { ApiError, api, downloadFile } from "../api/client.js";
import { getTaskPath } from "../chat/actions.js";
import { createCopyButton } from "../chat/copy.js";
import { createDisclosure, createPreformatted } from "../chat/fold.js";
import { renderMarkdown } from "../chat/markdown/markdown.js";
import { openFormDialog } from "../editing/form-dialog.js";
import { formatSize, getBaseName } from "../files/paths.js";
import { loadSetting, saveSetting } from "../state/storage.js";
import { h } from "../ui/dom.js";
import { formatCount } from "../ui/format.js";
import { createIcon, createIconButton } from "../ui/icons.js";
import { showErrorToast, showToast } from "../ui/intents.js";

/** @import {Artifact, TaskTree} from "../api/schema.d.ts" */

/** @param {string} id The task's. */
export async function showArtifacts(id) {
  /** @type {TaskTree & {project: string}} */
  const { agent, project, artifacts } = await api.get(getTaskPath(id));
  const key = `artifacts.${project}`;
  const directoryInput = h("input", {
    class: "input",
    value: loadSetting(key, ""),
    placeholder: "The project's root",
    spellcheck: "false",
    autocapitalize: "off",
  });
  const replace = h("input", { type: "checkbox" });
  const consent = h("label", { class: "consent", hidden: true }, replace, "Replace those files");
  // The consent was for the files of that directory.
  directoryInput.addEventListener("input", () => {
    consent.hidden = true;
    replace.checked = false;
  });
  const count = formatCount(artifacts.length, "file");

  async function submit() {
    const directory = directoryInput.value.trim();
    await api
      .post(`${getTaskPath(id)}/artifacts`, { folder: directory || ".", replace: replace.checked })
      .catch((error) => {
        if (error instanceof ApiError && error.status === 409) consent.hidden = false;
        throw error;
      });
    saveSetting(key, directory);
    dialog.close();
    showToast(`Wrote ${count} into ${directory || "the project"}`);
  }

  const { dialog, problem } = openFormDialog({
    title: `Artifacts from ${agent}`,
    body: [
      h(
        "div",
        { class: "file-folds" },
        artifacts.map((artifact, index) => renderArtifact(id, artifact, index === 0)),
      ),
      h("label", { class: "field" }, h("span", {}, "Directory to write them into"), directoryInput),
    ],
    action: `Write ${count}`,
    submit,
  });
  problem.element.after(consent);
  dialog.classList.add("wide");
  directoryInput.focus({ preventScroll: true });
}

/** @param {string} task @param {Artifact} artifact @param {boolean} open */
function renderArtifact(task, { path, content }, open) {
  const url = `${getTaskPath(task)}/artifacts/${encodeURIComponent(path)}`;
  const summary = [
    createIcon("file"),
    h("code", { class: "truncate" }, path),
    h("span", { class: "faint" }, formatSize(new Blob([content]).size)),
  ];
  const body = () =>
    /\.(md|markdown)$/i.test(path)
      ? h("div", { class: "rendered", tabindex: 0 }, renderMarkdown(content))
      : createPreformatted(content);
  return h(
    "div",
    { class: "file-fold" },
    createDisclosure("", summary, body, open),
    h(
      "div",
      { class: "file-tools" },
      createCopyButton(`Copy ${path}`, () => content),
      createIconButton("download", `Download ${path}`, () =>
        downloadFile(url, getBaseName(path)).catch(showErrorToast),
      ),
    ),
  );
}
