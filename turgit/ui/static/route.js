// Where the person is, kept in the address: #/board?search=auth&task=AUTH-12

import { queryOf } from "./api.js";

export function here(hash = location.hash) {
  const [, view, query] = hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

export const address = (view, params = {}) => `#/${view}?${queryOf(params)}`.replace(/\?$/, "");
export const changed = (params) => address(here().view, { ...here().params, ...params });
export const taskAddress = (taskId, tab) => changed({ task: taskId, tab, listed: null, attempt: null });

/** Load and draw again what is on the screen. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/** Draw again from what was loaded last, which needs no server. */
export const repaint = () => dispatchEvent(new Event("repaint"));

/** Change parameters without a step in the browser's history. */
export function set(params) {
  history.replaceState(history.state, "", changed(params));
  refresh();
}

// Each entry of the history notes how many steps were taken since the drawer opened. Closing the drawer goes back by
// that many, so that the next Back leaves the view, and does not land on a copy of it.
let steps = history.state?.steps ?? 0;

addEventListener("hashchange", ({ oldURL }) => {
  const [before, now] = [here(new URL(oldURL).hash), here()];
  if (history.state === null) {
    const canGoBack = now.params.task && before.view === now.view && (steps > 0 || !before.params.task);
    history.replaceState({ steps: canGoBack ? steps + 1 : 0 }, "");
  }
  steps = history.state.steps;
  for (const dialog of document.querySelectorAll("dialog.sheet[open]")) dialog.close(); // Its draft is kept.
  repaint(); // Back closes the drawer at once, also with the server gone.
  refresh();
});

export function leaveTask() {
  if (steps > 0) history.go(-steps);
  else set({ task: null, tab: null, listed: null, attempt: null });
  steps = 0;
}
