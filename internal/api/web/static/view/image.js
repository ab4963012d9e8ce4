/** @import {Image} from "../types.js" */
import { contentText } from "../model/format.js";
import { el } from "./dom.js";

/**
 * Draws an image from its bytes. A canvas needs no address, so the policy can forbid every image but the page's own.
 * @param {Image} image
 */
export function imageView(image) {
  const node = el("span", "image quiet", contentText({ image }));
  const draw = async () => {
    const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(image.data ?? ""), (c) => c.charCodeAt(0))]));
    const canvas = Object.assign(el("canvas"), { width: bitmap.width, height: bitmap.height, role: "img", ariaLabel: node.textContent });
    canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(bitmap);
    canvas.onclick = () => node.classList.toggle("large");
    node.replaceChildren(canvas);
  };
  // What the browser cannot decode, such as SVG, stays a mention.
  draw().catch(() => {});
  return node;
}

/** @param {File} file @returns {Promise<Image>} */
export function readImage(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ mimeType: file.type, data: String(reader.result).split(",")[1] });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
