/** @import {Letter} from "../model/outbox.js" */
/** @import {Image} from "../types.js" */
/** @import {Scene} from "./session.js" */
import { stateOf } from "../model/session.js";
import { recall, remember } from "../net/storage.js";
import { byId, el, iconButton, keyedList, setText } from "./dom.js";
import { imageView, readImage } from "./image.js";
import { notify } from "./notice.js";

/** Where a message is written. One that is sent leaves it at once, so that the next can be typed. */
export class Composer {
  /** @type {Image[]} */
  #images = [];
  #scene;
  #sent;
  /** Says that what is being typed was begun as an answer. */
  #answering = false;
  #message = byId("message", HTMLTextAreaElement);
  #drawImages = keyedList(byId("attached"), (/** @type {Image} */ image) => image, (image) => ({
    node: el("li", "", imageView(image), iconButton("cross", "Remove this image", () => {
      this.#set(this.#message.value, this.#images.filter((other) => other !== image));
      this.#message.focus();
    })),
  }));

  /** @param {Scene} scene @param {() => void} sent */
  constructor(scene, sent) {
    this.#scene = scene;
    this.#sent = sent;
    const [form, picker] = [byId("composer"), byId("picker", HTMLInputElement)];
    this.#message.value = recall(`draft-${scene.info.id}`);
    this.#message.oninput = () => this.#set(this.#message.value, this.#images);
    this.#message.onkeydown = (event) => {
      // A touch screen has no Shift and Enter.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
      event.preventDefault();
      this.#send((event.ctrlKey || event.metaKey) && this.#steerable);
    };
    form.onsubmit = (event) => {
      event.preventDefault();
      this.#send(false);
    };
    byId("steer").onclick = () => this.#send(true);
    // The run is named, so that a late click cannot stop the one after it.
    byId("stop").onclick = () => void scene.act("Stop", { run: scene.info.runs?.[0]?.id });

    byId("attach").onclick = () => picker.click();
    picker.onchange = () => this.#attach(picker.files).then(() => (picker.value = ""));
    form.onpaste = ({ clipboardData }) => void (clipboardData?.getData("text") || this.#attach(clipboardData?.files));
    form.ondragover = (event) => void (event.dataTransfer?.types.includes("Files") && event.preventDefault());
    form.ondrop = (event) => {
      if (event.dataTransfer?.files.length) event.preventDefault();
      void this.#attach(event.dataTransfer?.files);
    };
  }

  show() {
    const { info } = this.#scene;
    byId("stop").hidden = !stateOf(info).working;
    byId("steer").hidden = !this.#steerable || this.#empty;
    setText(byId("send"), info.runs?.length ? "Queue" : "Send");
    byId("send").ariaDisabled = String(this.#empty);
    this.#drawImages(this.#images);
  }

  /** Puts a message back, before whatever has been typed since. @param {Letter} letter */
  restore({ text, images }) {
    this.#set([text, this.#message.value].filter(Boolean).join("\n"), [...images, ...this.#images]);
    this.#message.focus();
  }

  /** Lets the user go on with an answer whose question has gone. It is not sent until they have been told. @param {string} text */
  keepAnswer(text) {
    this.#answering = true;
    this.#set([this.#message.value, text].filter(Boolean).join("\n"), this.#images);
    this.#message.focus();
  }

  get #steerable() {
    const run = this.#scene.info.runs?.[0];
    return Boolean(run) && run?.status !== "RUN_STATUS_QUEUED";
  }

  get #empty() {
    return !this.#message.value.trim() && !this.#images.length;
  }

  /** @param {boolean} steer */
  #send(steer) {
    if (this.#empty) return;
    if (this.#answering) {
      this.#answering = false;
      notify("The question is gone, so that was not sent. Send it again to make it a message.", "warn");
      return;
    }
    this.#scene.outbox.send(this.#message.value, this.#images, steer);
    this.#set("", []);
    this.#message.focus();
    this.#sent();
  }

  /** @param {FileList | null | undefined} files */
  async #attach(files) {
    for (const file of [...(files ?? [])]) {
      const image = file.type.startsWith("image/") ? await readImage(file).catch(() => undefined) : undefined;
      if (image) this.#images = [...this.#images, image];
      else notify(`${file.name} cannot be read as an image. Name any other file in the message, by its path on the server.`, "bad");
    }
    this.#scene.changed();
  }

  /** @param {string} text @param {Image[]} images */
  #set(text, images) {
    if (this.#message.value !== text) this.#message.value = text;
    this.#images = images;
    remember(`draft-${this.#scene.info.id}`, text);
    this.show();
  }
}
