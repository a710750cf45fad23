/**
 * The URL alone holds the chosen GPU, the search and the order of each table. So a reload, the Back
 * button and a shared link all give the view that the URL names.
 */

const parameters = () => new URLSearchParams(location.search);

/** Returns the chosen GPU's address as the kernel spells it, or an empty text for the overview. */
export function chosenAddress() {
  const address = location.hash.slice(1).toLowerCase().replaceAll('%3a', ':');
  return /^\w\w:\w\w\.\d$/.test(address) ? `0000:${address}` : address;
}

/** @param {string} name */
export const parameter = (name) => parameters().get(name) ?? '';

export const searchText = () => parameter('q');

/** Returns the query with one parameter changed. An empty value removes it. @param {string} name @param {string} value */
export function queryWith(name, value) {
  const changed = parameters();
  if (value) {
    changed.set(name, value);
  } else {
    changed.delete(name);
  }
  return String(changed);
}

/** Changes the present entry of the history, so that Back does not undo single keys. @param {string} name @param {string} value */
export function setParameter(name, value) {
  const url = new URL(location.href);
  url.search = queryWith(name, value);
  history.replaceState(null, '', url);
}
