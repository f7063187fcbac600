// The node's token. It is kept in the browser, and leaves it only in a request's header.

const KEY = "sirenia.token";

/** Moves a token from the address into storage. Tells whether there was one. */
export function takeToken() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const token = fragment.get("token");
  if (token === null) return false;
  fragment.delete("token");
  history.replaceState(null, "", `#${fragment.toString()}`);
  localStorage.setItem(KEY, token);
  return true;
}

/** Drops a token that the node has refused. Tells whether there was one. */
export function forgetToken() {
  const had = localStorage.getItem(KEY) !== null;
  localStorage.removeItem(KEY);
  return had;
}

/** @returns {Record<string, string>} */
export function authorization() {
  const token = localStorage.getItem(KEY);
  return token ? { Authorization: `Bearer ${encodeURI(token)}` } : {};
}
