// The start of a reply as plain text, for a line that has no room for Markdown.

import { lexBlocks } from "./blocks.js";

/** @import {Token} from "./blocks.js" */

const TAGS = /<(dispatch|artifact|remember|questions|schedule)\b[^>]*(?:>.*?<\/\1\s*>|.*$)/gis;
// A summary has lost its newlines, so these marks stand in mid-line, where a lexer takes them for text.
const BLOCK_MARKS = /(?<=^|\s)(?:#{2,6}|```\w*|[-|:]{3,})(?=\s|$)/g;
const CELL_BORDERS = /(?:(?:^|\s+)\|(?=\s|$))+/g;
const TABLE_RULE = /\|\s*:?-{3}/;

/** @param {Token} token @returns {string} */
function extractText(token) {
  if (token.type === "list") return token.items.map(extractText).join(" ");
  if ("tokens" in token && token.tokens) return token.tokens.map(extractText).join("");
  return "text" in token ? token.text : " ";
}

/** @param {string} text */
export function toPlainLine(text) {
  const start = text.slice(0, 400).replace(TAGS, " ");
  let source = start.replace(BLOCK_MARKS, " ").trim();
  if (TABLE_RULE.test(start)) source = source.replace(CELL_BORDERS, " ·").replace(/^ ·| ·$/g, "");
  const blocks = lexBlocks(source, { breaks: false, links: Object.create(null) });
  return blocks
    .map(({ token }) => extractText(token))
    .join(" ")
    .replace(/\s+/g, " ")
    .trim();
}
