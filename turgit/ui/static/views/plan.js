// An agent's plan, to read and to edit. What was typed is only ever dropped at the person's word.

import { send, statePath } from "../api.js";
import { SILENCE_MS, outage } from "../connection.js";
import { h, patch } from "../dom.js";
import * as drafts from "../drafts.js";
import { problem, toast } from "../notices.js";
import { refresh } from "../route.js";

const TABS = ["Preview", "Edit"];
const dialog = document.getElementById("plan");
const editor = h("textarea", { "aria-label": "Plan, in Markdown", placeholder: "# Plan\n\n1. …", spellcheck: "false" });
const preview = h("div.markdown");
const parts = { head: h("header"), tabs: h("div.tabs", { role: "tablist" }), notice: h("div", { role: "alert" }), foot: h("footer") };
const panel = h("div.panel", { role: "tabpanel", tabindex: 0 }, preview, editor);
dialog.append(parts.head, parts.tabs, parts.notice, panel, parts.foot);

/** `base` is the plan that the editing began from, and `theirs` a newer one that a save would replace. */
let open = null;

const draftKey = () => `plan ${open.agentId}`;
// A textarea turns every line ending into \n.
const isEdited = () => editor.value !== open.base.replace(/\r\n?/g, "\n");
const element = (node) => (typeof node === "string" ? node : h(node.tag, node.attributes, node.children.map(element)));

function keepDraft() {
  if (isEdited()) drafts.keep(draftKey(), { base: open.base, text: editor.value });
  else drafts.drop(draftKey());
}

async function drawPreview() {
  const text = editor.value;
  if (!text.trim()) return patch(preview, h("p.muted", "No plan yet. Write one under Edit."));
  const nodes = await send("POST", "panel/markdown", { text }).then((tree) => tree.map(element), () => h("pre", text));
  if (text === editor.value) patch(preview, nodes);
}

function choose(tab) {
  open.tab = tab;
  draw();
  if (tab === "Preview") drawPreview();
}

function onTabKey(event) {
  if (!["ArrowLeft", "ArrowRight"].includes(event.key)) return;
  choose(TABS.find((tab) => tab !== open.tab));
  parts.tabs.querySelector("[aria-selected=true]").focus();
}

function adopt(plan) {
  Object.assign(open, { base: plan, theirs: null, error: null });
  editor.value = plan;
  keepDraft();
  choose(open.tab);
}

function conflict() {
  return h(
    "div.notice.warn",
    h("p", h("strong", "Not saved: the plan changed while you were editing. "), "Your text is still here."),
    h("details", h("summary", "Show the newer plan"), h("pre", open.theirs || "(empty)")),
    h("button", { onclick: () => save(open.theirs) }, "Replace it with mine"),
  );
}

function draw() {
  const tab = (name) =>
    h("button", { role: "tab", "aria-selected": `${name === open.tab}`, tabindex: name === open.tab ? 0 : -1, onclick: () => choose(name), onkeydown: onTabKey }, name);
  patch(parts.head, h("h2", { id: "plan-title" }, `Plan of ${open.agentId}`), h("button.quiet", { onclick: () => dialog.close() }, "Close"));
  patch(parts.tabs, TABS.map(tab));
  patch(parts.notice, open.error ? problem(open.error) : open.theirs !== null && conflict());
  patch(
    parts.foot,
    h("span.muted", isEdited() ? "Unsaved changes. Ctrl+Enter saves." : `${open.agentId} gets a saved plan at its next wake.`),
    isEdited() && h("button.quiet", { onclick: () => (adopt(open.theirs ?? open.base), refresh()) }, "Discard"),
    h("button.primary", { disabled: !isEdited() || open.saving, onclick: () => save(open.base) }, "Save"),
  );
  panel.setAttribute("aria-label", open.tab);
  panel.tabIndex = open.tab === "Edit" ? -1 : 0;
  [preview.hidden, editor.hidden] = [open.tab === "Edit", open.tab !== "Edit"];
}

/** The version also moves with the mode and the items, which are no reason to refuse a plan. */
async function put(agentId, plan, replaces, warn) {
  for (let tries = 3; ; tries--) {
    const state = await send("GET", statePath(agentId), undefined, { patience: SILENCE_MS });
    if (state.plan !== replaces) return { refused: true, plan: state.plan };
    try {
      return await send("PUT", statePath(agentId), { plan, version: state.version }, { warn });
    } catch (error) {
      if (error.status !== 409 || !tries) throw error;
    }
  }
}

async function save(replaces) {
  if (open.saving) return;
  // A suspended server would save it whenever it wakes, perhaps after the person has discarded it.
  if (outage()) return Object.assign(open, { error: outage() }), draw();
  const [mine, text] = [open, editor.value];
  let warning = "";
  Object.assign(mine, { saving: true, error: null });
  draw();
  const saved = await put(mine.agentId, text, replaces, (words) => (warning = ` It ${words}.`)).catch((error) => void (mine.error = error));
  mine.saving = false;
  if (open !== mine) return;
  if (saved?.refused) mine.theirs = saved.plan;
  else if (saved && editor.value !== text) Object.assign(mine, { base: saved.plan, theirs: null });
  else if (saved) {
    adopt(saved.plan);
    dialog.close();
    toast(`Saved the plan of ${mine.agentId}.${warning}`);
    refresh();
  }
  draw();
  keepDraft();
}

export function openPlan(agentId, state) {
  open = { agentId, theirs: null };
  const draft = drafts.get(draftKey());
  const resumed = draft && draft.text !== state.plan;
  open.base = resumed ? draft.base : state.plan;
  editor.value = resumed ? draft.text : state.plan;
  patch(preview);
  choose(resumed || !state.plan.trim() ? "Edit" : "Preview");
  dialog.showModal();
  (open.tab === "Edit" ? editor : parts.tabs.firstChild).focus();
}

/** Show what the agent writes, for as long as the person has changed nothing. */
export async function followPlan() {
  if (!dialog.open || isEdited()) return;
  const [mine, base] = [open, open.base];
  const state = await send("GET", statePath(mine.agentId)).catch(() => null);
  if (state && open === mine && mine.base === base && !isEdited() && state.plan !== base) adopt(state.plan);
}

editor.oninput = () => (draw(), keepDraft());
dialog.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && isEdited()) save(open.base);
};
