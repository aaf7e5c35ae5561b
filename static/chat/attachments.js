// Files that go with a message.

import { fetchBlob } from "../api/client.js";
import { h } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";

/** @import {Attachment} from "../api/schema.d.ts" */

/** A file's icon, or its picture once that has loaded. @param {Attachment} attachment */
export function createAttachmentPreview({ path, media_type }) {
  const isImage = media_type.startsWith("image/");
  const element = h("span", { class: isImage ? "preview picture" : "preview" });
  element.append(createIcon(isImage ? "image" : "file"));
  if (isImage) loadImage(element, path).catch(() => {}); // the icon stays
  return element;
}

/** @param {HTMLElement} element @param {string} path */
async function loadImage(element, path) {
  const src = URL.createObjectURL(
    await fetchBlob(`/api/files/raw?path=${encodeURIComponent(path)}`),
  );
  const image = h("img", { src, alt: "" });
  await image.decode().finally(() => URL.revokeObjectURL(src));
  element.replaceChildren(image);
}
