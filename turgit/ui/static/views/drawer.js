// The drawer that shows one task over any view, with a tab for its details, its code and its history.

import { read } from "../api.js";
import { cardOf, h, keepingFocus, patch } from "../dom.js";
import { problem } from "../notices.js";
import { badge } from "../parts.js";
import { here, leaveTask, set } from "../route.js";
import { actionButton } from "../steer.js";
import { moment } from "../time.js";
import { attempts } from "./attempts.js";
import { code, forgetCode, loadCode } from "./code.js";
import { operation } from "./operation.js";
import { details, showMore } from "./task.js";

const TABS = { details: "Details", code: "Code", attempts: "Attempts", history: "History" };
const dialog = document.getElementById("task");
const frame = h("div.frame", { tabindex: -1 });
dialog.append(frame);

let shownId = null;

function close() {
  dialog.close();
  forgetCode();
  // The browser gives the focus back to the card that opened it, unless that has moved to another column since.
  if (document.activeElement === document.body || dialog.contains(document.activeElement)) cardOf(shownId)?.focus({ preventScroll: true });
}

function dismiss(event) {
  event.preventDefault();
  close();
  leaveTask();
}

dialog.addEventListener("cancel", dismiss);
dialog.addEventListener("click", (event) => event.target === dialog && dismiss(event));

export async function load({ task: id, tab: asked, listed }) {
  const tab = Object.hasOwn(TABS, asked) ? asked : "details";
  const orRefusal = (error) => (error.status === 0 ? Promise.reject(error) : error);
  const [found, changes] = await Promise.all([read("task", { id, limit: listed }).catch(orRefusal), tab === "code" && loadCode(id).catch(orRefusal)]);
  return { id, tab, found, changes };
}

function tabs(chosen) {
  const names = Object.keys(TABS);
  const onkeydown = ({ key, target }) => {
    const next = { ArrowLeft: target.previousSibling, ArrowRight: target.nextSibling }[key];
    next?.focus();
    next?.click();
  };
  const tab = (name) =>
    h("button", { role: "tab", "aria-selected": `${name === chosen}`, tabindex: name === chosen ? 0 : -1, onclick: () => set({ tab: name }), onkeydown }, TABS[name]);
  return h("div.tabs", { role: "tablist" }, names.map(tab));
}

const pastOf = ({ task, history: rows, more, ran_out_at: ranOutAt }) => [
  ranOutAt && h("p.ran-out", badge("bad", "Lease lost"), `The lease of ${task.manifestation.agent_id} ran out`, h("time.left", moment(ranOutAt))),
  rows.map((row) => operation(row, task.task_id)),
  showMore(more.history, rows),
];

/** `loaded` is what `load` gave, or nothing if the address names no task. */
export function show(loaded, { agents }) {
  if (!loaded || here().params.task !== loaded.id) return dialog.open && !here().params.task && close();
  const { id, tab, found, changes } = loaded;
  const failed = found instanceof Error;
  const title = h("div", h("span.id", failed ? id : found.task.task_id), h("h2", { id: "task-title" }, failed ? "Can't show this task" : found.task.title));
  const body = () => {
    if (tab === "code") return changes instanceof Error ? problem(changes) : code(found.task.task_id, changes);
    if (tab === "attempts") return attempts(found, here().params.attempt);
    return tab === "history" ? pastOf(found) : details(found);
  };
  shownId = id;
  dialog.classList.toggle("wide", ["code", "attempts"].includes(tab));
  keepingFocus(frame, () =>
    patch(
      frame,
      h("header", title, h("button.quiet", { onclick: dismiss }, "Close")),
      !failed && [h("div.remedies", found.actions.map((name) => actionButton(name, found.card, agents))), tabs(tab)],
      h("div.body", { "data-key": `${id} ${tab}`, role: "tabpanel", "aria-label": TABS[tab], tabindex: 0 }, failed ? problem(found) : body()),
    ),
  );
  if (dialog.open) return;
  dialog.showModal();
  frame.querySelector("button").focus();
}
