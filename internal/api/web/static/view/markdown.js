// Builds Markdown from the tree that the server has parsed. No tag or attribute is taken on trust.

/** @import {Renderer} from "../net/renderer.js" */
/** @import {MarkdownNode} from "../types.js" */
import { coalesce } from "../net/wait.js";
import { button, el, icon, link, setText } from "./dom.js";

/** @type {(keyof HTMLElementTagNameMap)[]} */
const plainTags = ["p", "em", "strong", "del", "code", "blockquote", "hr", "ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"];

/**
 * Shows a text that may grow. It is plain until the server has answered, and if it does not.
 * @param {Renderer} renderer @param {boolean} [whole] Whether to spell out each link's address, title and definition.
 */
export function markdownView(renderer, whole = false) {
  const node = el("div", "text");
  let wanted = "";
  /** The blocks in the page, as JSON. Those that stay the same keep their nodes, and so a selection. @type {string[] | undefined} */
  let built;
  const plain = () => {
    if (built) node.replaceChildren();
    built = undefined;
    node.classList.remove("markdown");
    setText(node, wanted);
  };
  const render = coalesce(async () => {
    const { blocks } = await renderer.render({ markdown: wanted, whole });
    if (!blocks) return plain();
    const [before, now] = [built ?? [], blocks.map((block) => JSON.stringify(block))];
    let same = 0;
    while (same < now.length && now[same] === before[same]) same++;
    while (node.childNodes.length > same) node.lastChild?.remove();
    node.append(...blocks.slice(same).map(build));
    node.classList.add("markdown");
    built = now;
  });
  const show = (/** @type {string} */ text) => {
    if (text === wanted) return;
    wanted = text;
    if (!built) plain();
    void render();
  };
  return { node, show };
}

/** @param {MarkdownNode} from @returns {Node | string} */
function build({ tag, text = "", children = [], href = "", language, align, start, task }) {
  if (!tag) return text;
  if (tag === "pre") return codeView(text.replace(/\n$/, ""), language);
  const content = [text, ...children.map(build)];
  if (tag === "a" && /^(https?|mailto):/i.test(href)) return Object.assign(link(href, ...content), { target: "_blank", rel: "noopener noreferrer", title: href });
  if (/^h[1-6]$/.test(tag)) return el("h4", tag, ...content);
  const node = el(plainTags.find((known) => known === tag) ?? "span", "", ...content);
  if (align) node.dataset.align = align;
  if (node instanceof HTMLOListElement) node.start = start ?? 0;
  if (task) {
    node.dataset.status = task;
    node.prepend(el("span", "mark", ...(task === "completed" ? [icon("tick"), el("span", "unseen", "done: ")] : [])));
  }
  return tag === "table" ? el("div", "table", node) : node;
}

/** @param {string} code @param {string} [language] */
function codeView(code, language = "") {
  const node = el("div", "code", el("pre", "", code));
  node.dataset.language = language.slice(0, 20);
  // A page that is served without TLS has no clipboard.
  if (navigator.clipboard) {
    const copy = button("Copy", () => navigator.clipboard.writeText(code).then(() => (copy.textContent = "Copied"), () => (copy.textContent = "Not allowed")), "plain");
    copy.onblur = () => (copy.textContent = "Copy");
    node.append(copy);
  }
  return node;
}
