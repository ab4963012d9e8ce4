/** @import {Board} from "../model/board.js" */
/** @import {Feed} from "../model/feed.js" */
/** @import {Outbox} from "../model/outbox.js" */
/** @import {Api} from "../net/api.js" */
/** @import {Renderer} from "../net/renderer.js" */
/** @import {SessionInfo} from "../types.js" */
import { dotted } from "../model/format.js";
import { nameOf, stateOf, titleOf } from "../model/session.js";
import { recall, remember } from "../net/storage.js";
import { Cards } from "./cards.js";
import { fork, remove, rename, reset, switchAgent } from "./commands.js";
import { Composer } from "./composer.js";
import { Details } from "./details.js";
import { openDialog } from "./dialog.js";
import { changesView } from "./diff.js";
import { button, byId, setText } from "./dom.js";
import { itemView } from "./items.js";
import { arrowKeys } from "./keys.js";
import { complain, notify } from "./notice.js";
import { Pane } from "./pane.js";
import { Queue } from "./queue.js";
import { changeSettings } from "./settings.js";

/**
 * What the parts of an open session share. Act makes a call on the session, and shows its error.
 * @typedef {{api: Api, renderer: Renderer, feed: Feed, board: Board, outbox: Outbox, changed: () => void}} Services
 * @typedef {Services & {info: SessionInfo, act: (method: string, request: object) => Promise<void>}} Scene
 */

const wide = matchMedia("(width >= 76rem)");

/** One open session. Its elements are made for it alone, so that nothing of one session can show or act in the next. */
export class SessionView {
  /** @type {Scene} */
  #scene;
  #pane;
  #parts;
  #root = /** @type {HTMLElement} */ (byId("session-template", HTMLTemplateElement).content.firstElementChild?.cloneNode(true));
  /** The commands that need an idle session. @type {HTMLButtonElement[]} */
  #needIdle = [];

  /** @param {Services} services @param {SessionInfo} info */
  constructor(services, info) {
    byId("opened").append(this.#root);
    const scene = (this.#scene = { ...services, info, act: this.#act.bind(this) });
    this.#pane = new Pane(byId("transcript"), scene.feed, (item) => itemView(item, scene));
    const composer = new Composer(scene, () => this.#pane.follow());
    this.#parts = [composer, new Queue(scene, (letter) => composer.restore(letter)), new Cards(scene, (text) => composer.keepAnswer(text)), new Details(scene)];
    this.#bindHeader();
    // On a touch screen, the keyboard would cover the transcript.
    byId(matchMedia("(pointer: coarse)").matches ? "name" : "message").focus();
  }

  /** @param {SessionInfo} info */
  show(info) {
    this.#scene.info = info;
    const { label, tone, working } = stateOf(info);
    setText(byId("name"), nameOf(info));
    setText(byId("state"), this.#scene.feed.tail ? label : "loading");
    byId("state").dataset.tone = this.#scene.feed.tail ? tone : "busy";
    setText(byId("about"), dotted(info.agent, info.config?.model, titleOf(info)));
    byId("changes").hidden = !info.workspace?.checkpoints;
    this.#root.classList.toggle("working", working);
    for (const command of this.#needIdle) command.disabled = working;
    for (const part of this.#parts) part.show();
    this.#pane.show();
  }

  /** @param {number} seq */
  async reveal(seq) {
    await this.#scene.feed.seek(seq).then(() => this.#pane.reveal(seq), complain);
  }

  close() {
    this.#pane.close();
    this.#root.remove();
  }

  #bindHeader() {
    const [scene, menu, toggle] = [this.#scene, byId("menu"), byId("toggle")];
    const { api, board } = scene;
    const command = (/** @type {string} */ label, /** @type {() => void} */ run) => menu.appendChild(button(label, () => {
      menu.hidePopover();
      byId("more").focus();
      run();
    }));
    command("Settings…", () => changeSettings(api, scene.info));
    command("Rename…", () => rename(api, scene.info));
    command("Fork…", () => fork(api, scene.info));
    this.#needIdle = [
      command("Switch agent…", () => switchAgent(api, scene.info, [...(board.sessions?.values() ?? [])])),
      command("Reset context…", () => reset(api, scene.info)),
      command("Park the agent", () => void this.#act("Park", {})),
    ];
    command("Delete…", () => remove(api, scene.info)).classList.add("destroys");
    arrowKeys(/** @type {HTMLElement} */ (menu.parentElement), "header:has(:popover-open) > #more, :popover-open button:enabled");

    byId("edit").onclick = () => changeSettings(api, scene.info);
    byId("changes").onclick = () => openDialog("wide", "All changes", changesView(scene, 0));
    const fit = () => (toggle.ariaPressed = String(wide.matches && !recall("no-details")));
    fit();
    wide.onchange = fit;
    toggle.onclick = () => {
      toggle.ariaPressed = String(toggle.ariaPressed !== "true");
      if (wide.matches) remember("no-details", toggle.ariaPressed === "true" ? "" : "yes");
    };
  }

  /** @param {string} method @param {object} request */
  async #act(method, request) {
    notify("");
    // The button is about to go. From here, Tab reaches whatever comes next, and a second Enter presses nothing.
    if (byId("dock").contains(document.activeElement)) byId("dock").focus();
    await this.#scene.api.call(method, { session: this.#scene.info.id, ...request }).catch(complain);
  }
}
