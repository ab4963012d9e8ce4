// The tab's own storage. A reload keeps it, and no other port or site can read it.
// A browser that blocks it, or finds it full, throws. The page then forgets at a reload.

/** @param {string} key */
export function recall(key) {
  try {
    return sessionStorage.getItem(`agentruntime-${key}`) ?? "";
  } catch {
    return "";
  }
}

/** @param {string} key @param {string} value */
export function remember(key, value) {
  try {
    sessionStorage.removeItem(`agentruntime-${key}`);
    if (value) sessionStorage.setItem(`agentruntime-${key}`, value);
  } catch {
    // See above.
  }
}
