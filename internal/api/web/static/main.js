// Asks for the token if it must, and starts the app with it.

import { App } from "./app.js";
import { Api } from "./net/api.js";
import { savedToken, saveToken, shareToken, takeToken } from "./net/token.js";
import { byId } from "./view/dom.js";
import { guardClicks } from "./view/guard.js";
import { bindKeys } from "./view/keys.js";

// Another tab answers well within this, and so the form does not flash.
const otherTabsMs = 200;

let signedIn = new AbortController();

/** @param {string} token With none, the page asks for one. @param {string} [complaint] */
function signIn(token, complaint = "") {
  // Anything else could not even be put in a header.
  if (/[^\x20-\x7e]/.test(token)) return signIn("", "That is not a token: it has characters outside ASCII.");
  signedIn.abort();
  const { signal } = (signedIn = new AbortController());
  saveToken(token);
  byId("app").hidden = !token;
  byId("login").hidden = Boolean(token);
  byId("login-error").textContent = complaint;
  if (token) new App(new Api(token, () => signal.aborted || signIn("", "The server refused that token.")), signal);
  else byId("token").focus();
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  const input = byId("token", HTMLInputElement);
  const token = input.value.trim();
  input.value = "";
  signIn(token);
};
addEventListener("hashchange", () => {
  const token = takeToken();
  if (token) signIn(token);
});
guardClicks();
bindKeys();

const token = takeToken() || savedToken();
if (token) signIn(token);
else setTimeout(() => savedToken() || signIn(""), otherTabsMs);
shareToken(signIn);
