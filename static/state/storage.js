/** Settings persisted in the browser. */

/**
 * Returns this tab's value, so that tabs keep separate layouts, or else the latest of any tab.
 * @template T @param {string} key @param {T} fallback @returns {T}
 */
export function loadSetting(key, fallback) {
  const text = sessionStorage.getItem(`agentui.${key}`) ?? localStorage.getItem(`agentui.${key}`);
  return text === null ? fallback : JSON.parse(text);
}

/** @param {string} key @param {unknown} value */
export function saveSetting(key, value) {
  for (const storage of [sessionStorage, localStorage]) {
    storage.setItem(`agentui.${key}`, JSON.stringify(value));
  }
}
