// A form whose text is only ever dropped when it was accepted, or at the person's word.

import { h } from "./dom.js";
import * as drafts from "./drafts.js";
import { problem } from "./notices.js";
import { repaint } from "./route.js";

const STALE = "Nothing was changed, and what you typed is kept. Look again, and repeat it if it still applies.";
// By each form's key.
const sending = new Set();
const refusals = new Map();

export const forgetRefusal = (key) => refusals.delete(key);

function control({ name, label, lines, options, required, placeholder, mono }, value, oninput, isBare) {
  const common = { name, required, oninput, "aria-label": isBare && label };
  if (options) return h("select", common, options.map(([each, words]) => h("option", { value: each, selected: each === value }, words)));
  const text = { ...common, value, placeholder: placeholder ?? (isBare && label), autocomplete: "off", spellcheck: mono && "false" };
  return h(`${lines ? "textarea" : "input"}${mono ? ".mono" : ""}`, lines ? { ...text, rows: lines } : { ...text, type: "text" });
}

/**
 * - `key` names the draft.
 * - `fields` have a `name`, a `label`, and perhaps a stored `value`. Each follows that value until it is typed in.
 * - `buttons` are labels. The first is the main one.
 * - `seen` says which state the person is looking at, such as a task's version. The draft remembers the one at which
 *   the typing began, so that the server can refuse a stale change.
 * - `submit` gets {values, typed, seen, button}, and throws if it is refused.
 * - `isBare` leaves out the labels, for a form within a row.
 */
export function form({ key, fields = [], buttons, seen, submit, isBare }) {
  const typedSoFar = () => drafts.get(key)?.typed ?? {};
  const stored = Object.fromEntries(fields.map(({ name, value = "" }) => [name, value]));

  function oninput({ target }) {
    const draft = drafts.get(key) ?? { seen, typed: {}, replaced: {} };
    draft.typed[target.name] = target.value;
    draft.replaced[target.name] ??= stored[target.name];
    if (target.value === stored[target.name]) delete draft.typed[target.name];
    if (Object.keys(draft.typed).length) drafts.keep(key, draft);
    else drafts.drop(key);
    target.form.classList.toggle("typed", drafts.get(key) !== null);
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (sending.has(key)) return;
    const typed = typedSoFar();
    const blank = fields.find(({ name, required }) => required && !(typed[name] ?? stored[name]).trim());
    if (blank) return refusals.set(key, { message: `“${blank.label}” is empty`, hint: "Type something first." }), repaint();
    sending.add(key);
    refusals.delete(key);
    repaint();
    try {
      await submit({ values: { ...stored, ...typed }, typed, seen: drafts.get(key)?.seen ?? seen, button: event.submitter?.value ?? buttons[0] });
      if (JSON.stringify(typed) === JSON.stringify(typedSoFar())) drafts.drop(key);
    } catch (error) {
      const isStale = error.type === "VersionConflictError";
      refusals.set(key, isStale ? { message: error.message, hint: STALE } : error);
      // The person has now been told, so the next try is about the state that is shown then.
      if (isStale && drafts.get(key)) drafts.keep(key, { ...drafts.get(key), seen: null });
    }
    sending.delete(key);
    repaint();
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || buttons.length > 1) return;
    event.preventDefault();
    event.currentTarget.requestSubmit();
  }

  function discard({ target }) {
    target.form.querySelector("input, textarea, select").focus();
    drafts.drop(key);
    refusals.delete(key);
    repaint();
  }

  const draft = drafts.get(key);
  const field = (each) => {
    const isOvertaken = draft && each.name in draft.typed && draft.replaced[each.name] !== stored[each.name];
    const input = control(each, draft?.typed[each.name] ?? stored[each.name], oninput, isBare);
    return h(
      `div.field${each.half ? ".half" : ""}`,
      { "data-key": each.name },
      isBare ? input : h("label", h("span", each.label), input),
      isOvertaken && !isBare && h("p.overtaken.prose", `Meanwhile it became: ${stored[each.name] || "(empty)"}`),
    );
  };
  return h(
    `form${isBare ? ".bare" : ".full"}${draft ? ".typed" : ""}`,
    { "data-key": key, "aria-busy": sending.has(key) && "true", onsubmit, onkeydown },
    h("div.fields", fields.map(field)),
    h("div.refusal", { role: "alert" }, refusals.has(key) && problem(refusals.get(key))),
    h(
      "div.buttons",
      buttons.map((label, n) => h(n ? "button" : "button.primary", { value: label, "data-key": label }, label)),
      h("button.quiet.discard", { type: "button", onclick: discard }, "Discard"),
    ),
  );
}
