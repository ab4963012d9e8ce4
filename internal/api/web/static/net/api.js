// The runtime's API, by the Connect protocol with JSON.

const service = "agentruntime.v1.RuntimeService/";
const prefixBytes = 5;
const endOfStream = 2;

/** An error that the server gave, or with the code "offline" the lack of an answer. */
export class ApiError extends Error {
  /** @param {string} code @param {string} [message] */
  constructor(code, message) {
    super(message || code);
    this.code = code;
  }
}

/** @param {unknown} error */
export const asApiError = (error) => (error instanceof ApiError ? error : new ApiError("offline", "No answer came from the server."));

/** A key makes a call safe to repeat. crypto.randomUUID is missing where the page is served without TLS. */
export const newKey = () => `web-${crypto.getRandomValues(new BigUint64Array(2)).join("-")}`;

export class Api {
  #token;
  #refused;

  /** @param {string} token @param {() => void} refused is called whenever the server turns the token down. */
  constructor(token, refused) {
    this.#token = token;
    this.#refused = refused;
  }

  /**
   * @template [Response=unknown]
   * @param {string} method @param {object} request @param {AbortSignal} [signal]
   * @returns {Promise<Response>}
   */
  async call(method, request, signal) {
    return (await this.#post(service + method, "application/json", encode(request), signal)).json();
  }

  /**
   * Has the server turn Markdown and diffs into data.
   * @param {import("../types.js").Source[]} sources
   * @returns {Promise<import("../types.js").Rendered[]>}
   */
  async render(sources) {
    return (await this.#post("page/render", "application/json", encode(sources))).json();
  }

  /**
   * Reads a stream that soon ends. The server sends no faster than the caller takes.
   * @template Response
   * @param {string} method @param {object} request @param {AbortSignal} signal
   * @returns {AsyncGenerator<Response>}
   */
  async *read(method, request, signal) {
    const body = new TextEncoder().encode(encode(request));
    const prefix = new DataView(new ArrayBuffer(prefixBytes));
    prefix.setUint32(1, body.length);
    const response = await this.#post(service + method, "application/connect+json", new Blob([prefix, body]), signal);
    yield* this.#messages(/** @type {ReadableStream<Uint8Array>} */ (response.body));
  }

  /**
   * Reads a stream that lasts. It goes by a WebSocket, so that it holds none of the six connections that all tabs share.
   * @template Response
   * @param {"Watch" | "WatchSessions"} method @param {object} request @param {AbortSignal} signal
   * @returns {AsyncGenerator<Response>}
   */
  async *follow(method, request, signal) {
    signal.throwIfAborted();
    const socket = new WebSocket(new URL("page/stream", location.href).href.replace(/^http/, "ws"));
    socket.binaryType = "arraybuffer";
    const opened = new AbortController();
    try {
      yield* this.#messages(new ReadableStream({
        start: (bytes) => {
          const on = { signal: opened.signal };
          socket.addEventListener("open", () => socket.send(encode({ token: this.#token, method, request })), on);
          socket.addEventListener("message", ({ data }) => bytes.enqueue(new Uint8Array(data)), on);
          socket.addEventListener("close", () => bytes.close(), on);
          signal.addEventListener("abort", () => bytes.error(signal.reason), on);
        },
        cancel: () => opened.abort(),
      }));
    } finally {
      opened.abort();
      // A browser reports a socket that is closed while it opens as an error of the page's.
      if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close();
      else socket.close();
    }
  }

  /** @param {ReadableStream<Uint8Array>} body */
  async *#messages(body) {
    const reader = body.getReader();
    const take = taker(reader);
    try {
      for (;;) {
        const head = new DataView((await take(prefixBytes)).buffer);
        const message = JSON.parse(new TextDecoder().decode(await take(head.getUint32(1))));
        if (!(head.getUint8(0) & endOfStream)) yield message;
        else if (message.error) throw this.#error(message.error);
        else return;
      }
    } finally {
      reader.cancel().catch(() => {});
    }
  }

  /** @param {string} path @param {string} type @param {BodyInit} body @param {AbortSignal} [signal] */
  async #post(path, type, body, signal) {
    const headers = { Authorization: `Bearer ${this.#token}`, "Content-Type": type, "Connect-Protocol-Version": "1" };
    const response = await fetch(path, { method: "POST", headers, body, signal });
    if (response.ok) return response;
    const fallback = { code: response.status === 401 ? "unauthenticated" : "unavailable", message: `The server answered ${response.status}.` };
    throw this.#error({ ...fallback, ...(await response.json().catch(() => ({}))) });
  }

  /** @param {{code: string, message?: string}} wire */
  #error({ code, message }) {
    if (code === "unauthenticated") this.#refused();
    return new ApiError(code, message);
  }
}

/** The server refuses half of a character, which a cut or a paste can leave. @param {object} request */
const encode = (request) => JSON.stringify(request, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));

/**
 * Returns a function that takes an exact number of bytes from a stream.
 * @param {ReadableStreamDefaultReader<Uint8Array>} reader
 */
function taker(reader) {
  /** @type {Uint8Array} */
  let rest = new Uint8Array();
  return async (/** @type {number} */ size) => {
    const taken = new Uint8Array(size);
    for (let filled = 0; filled < size; ) {
      if (rest.length === 0) {
        const { value } = await reader.read();
        if (!value) throw new Error("the stream was cut");
        rest = value;
      }
      const part = rest.subarray(0, size - filled);
      taken.set(part, filled);
      filled += part.length;
      rest = rest.subarray(part.length);
    }
    return taken;
  };
}
