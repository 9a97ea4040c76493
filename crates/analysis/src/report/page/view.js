// What the reader has chosen. It lives in the address, so it survives Back, a reload and a link.

/**
 * @typedef {object} View An empty string is the default.
 * @property {string} where
 * @property {string} baseline
 * @property {string} metric
 * @property {string} all Set to show every metric.
 * @property {string} sort Of the summary.
 * @property {string} runs The sort of the runs.
 */

/** @returns {View} */
export function readView() {
  const view = { where: "", baseline: "", metric: "", all: "", sort: "", runs: "" };
  return { ...view, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

/** @param {Partial<View>} change @param {boolean} isNewStep Whether Back should undo it. */
export function writeView(change, isNewStep) {
  const chosen = Object.entries({ ...readView(), ...change }).filter(([, value]) => value);
  history[isNewStep ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(chosen)}`);
}
