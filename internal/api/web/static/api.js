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
export const asApiError = (error) => (error instanceof ApiError ? error : new ApiError("offline", "The server cannot be reached."));

export class Api {
  /** @param {string} token @param {() => void} refused is called whenever the server turns the token down. */
  constructor(token, refused) {
    this.token = token;
    this.refused = refused;
  }

  /**
   * @template [Response=unknown]
   * @param {string} method @param {object} request @param {AbortSignal} [signal]
   * @returns {Promise<Response>}
   */
  async call(method, request, signal) {
    return (await this.#post(method, "application/json", JSON.stringify(request), signal)).json();
  }

  /**
   * @template Response
   * @param {string} method @param {object} request @param {AbortSignal} signal
   * @returns {AsyncGenerator<Response>}
   */
  async *stream(method, request, signal) {
    const body = new TextEncoder().encode(JSON.stringify(request));
    const prefix = new DataView(new ArrayBuffer(prefixBytes));
    prefix.setUint32(1, body.length);
    const response = await this.#post(method, "application/connect+json", new Blob([prefix, body]), signal);
    const take = taker(/** @type {ReadableStream<Uint8Array>} */ (response.body));
    for (;;) {
      const head = new DataView((await take(prefixBytes)).buffer);
      const message = JSON.parse(new TextDecoder().decode(await take(head.getUint32(1))));
      if (!(head.getUint8(0) & endOfStream)) yield message;
      else if (message.error) throw this.#error(message.error);
      else return;
    }
  }

  /** @param {string} method @param {string} type @param {BodyInit} body @param {AbortSignal} [signal] */
  async #post(method, type, body, signal) {
    const headers = { Authorization: `Bearer ${this.token}`, "Content-Type": type, "Connect-Protocol-Version": "1" };
    const response = await fetch(service + method, { method: "POST", headers, body, signal });
    if (response.ok) return response;
    const fallback = { code: response.status === 401 ? "unauthenticated" : "unavailable", message: `The server answered ${response.status}.` };
    throw this.#error({ ...fallback, ...(await response.json().catch(() => ({}))) });
  }

  /** @param {{code: string, message?: string}} wire */
  #error({ code, message }) {
    if (code === "unauthenticated") this.refused();
    return new ApiError(code, message);
  }
}

/**
 * Returns a function that takes an exact number of bytes from a stream.
 * @param {ReadableStream<Uint8Array>} stream
 */
function taker(stream) {
  const reader = stream.getReader();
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
