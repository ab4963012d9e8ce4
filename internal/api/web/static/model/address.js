// What the page has open is in the address's fragment, so that it can be linked to and reloaded.

/** @param {string} session An id or a name. @param {string} [at] The event to show, in place of the end. */
export const addressOf = (session, at) => `#session=${encodeURIComponent(session)}${at ? `&at=${at}` : ""}`;

export function opened() {
  const fields = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const at = Number(fields.get("at"));
  return { session: fields.get("session") ?? "", at: Number.isSafeInteger(at) && at > 0 ? at : 0 };
}
