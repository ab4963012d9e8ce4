// Joins the parts: the token, the address, and one redraw for each frame in which anything changed.

import { Api } from "./api.js";
import { Controls } from "./controls.js";
import { showDetails } from "./details.js";
import { byId, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { stateOf } from "./format.js";
import { SessionList } from "./list.js";
import { Pane } from "./pane.js";
import { fromFragment, savedToken, saveToken, takeToken } from "./token.js";
import { itemView, momentView } from "./views.js";

const list = new SessionList();
const transcript = new Pane(byId("transcript"), itemView);
const timeline = new Pane(byId("timeline"), momentView);
const controls = new Controls(() => transcript.follow());

/** @type {Api | undefined} */
let api;
/** @type {Feed | undefined} */
let feed;
let polling = new AbortController();
let frame = 0;

/** @param {string} token With none, the page asks for one. @param {string} [complaint] */
function signIn(token, complaint = "") {
  // Anything else could not even be put in a header.
  if (/[^\x20-\x7e]/.test(token)) return signIn("", "That is not a token: it has characters outside ASCII.");
  polling.abort();
  polling = new AbortController();
  const { signal } = polling;
  saveToken(token);
  api = token ? new Api(token, () => signal.aborted || signIn("", "The server refused that token.")) : undefined;
  byId("app").hidden = !api;
  byId("login").hidden = Boolean(api);
  byId("login-error").textContent = complaint;
  list.sessions = undefined;
  if (api) void list.poll(api, signal, changed);
  else byId("token").focus();
  route();
}

function route() {
  const session = fromFragment("session");
  feed?.close();
  feed = api && session ? new Feed(api, session, changed) : undefined;
  controls.attach(api, feed);
  byId("app").classList.toggle("open", Boolean(feed));
  draw();
}

function changed() {
  frame ||= requestAnimationFrame(draw);
}

function draw() {
  frame = 0;
  const info = feed?.gone ? undefined : feed?.info;
  const trouble = (!feed?.gone && feed?.trouble) || list.trouble;
  setText(byId("offline"), trouble && `Reconnecting… ${trouble}`);
  list.show(info);
  const opening = byId("session").hidden;
  byId("session").hidden = !info;
  byId("blank").hidden = Boolean(info || (feed && !feed.gone));
  setText(byId("blank-text"), feed ? "There is no such session. It may have been deleted." : "Choose a session.");
  document.title = info ? `${info.requests?.length ? "● " : ""}${info.name} · agentruntime` : "agentruntime";
  if (!feed || !info) return;

  const { label, tone } = stateOf(info);
  setText(byId("name"), info.name);
  setText(byId("state"), feed.loaded ? label : `loading ${Math.floor((100 * feed.seq) / Number(info.lastSeq))}%`);
  byId("state").dataset.tone = feed.loaded ? tone : "busy";
  showDetails(info);
  controls.show();
  transcript.show(feed.loaded ? feed.transcript.items : []);
  timeline.show(feed.loaded ? feed.timeline.items : []);
  // On a touch screen, the keyboard would cover the transcript.
  if (opening) byId(matchMedia("(pointer: coarse)").matches ? "name" : "message").focus();
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  const input = byId("token", HTMLInputElement);
  const token = input.value.trim();
  input.value = "";
  signIn(token);
};
byId("toggle").onclick = () => {
  byId("toggle").ariaPressed = String(byId("toggle").ariaPressed !== "true");
};
window.onhashchange = () => {
  const token = takeToken();
  if (token) signIn(token);
  else route();
};
signIn(takeToken() || savedToken());
