// The token lives in the tab's own storage: a reload keeps it, and no other port or site can read it.

const key = "agentruntime-token";

/** @param {string} name @returns {string} The value in an address that ends "#name=value". */
export function fromFragment(name) {
  if (!location.hash.startsWith(`#${name}=`)) return "";
  const value = location.hash.slice(name.length + 2);
  try {
    return decodeURIComponent(value);
  } catch {
    return value;
  }
}

/** Takes a token out of the address, so that it is in no bookmark, screenshot or copied link. */
export function takeToken() {
  const token = fromFragment("token");
  if (token) history.replaceState(null, "", location.pathname);
  return token;
}

// A browser that blocks storage throws. The page then asks again after a reload.

export function savedToken() {
  try {
    return sessionStorage.getItem(key) ?? "";
  } catch {
    return "";
  }
}

/** @param {string} token */
export function saveToken(token) {
  try {
    sessionStorage.setItem(key, token);
  } catch {
    // See above.
  }
}
