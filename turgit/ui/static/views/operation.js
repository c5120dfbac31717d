// One operation, which opens to show what it changed.

import { actAndTell } from "../act.js";
import { read } from "../api.js";
import { h, patch } from "../dom.js";
import { problem } from "../notices.js";
import { avatar, badge, sentence } from "../parts.js";
import { changed } from "../route.js";
import { clock, moment } from "../time.js";

const TONES = { ADDED: "good", MODIFIED: "info", REMOVED: "bad" };
const BOOKKEEPING = ["id", "sequence", "vector_clock", "automatic"];
const LONGEST = 4000;
const CONTEXT = 80;
const CONSEQUENCES = 5;

function words(value) {
  if (Array.isArray(value)) return value.map(words).join("\n");
  if (typeof value !== "object" || value === null) return String(value);
  return Object.entries(value)
    .filter(([, inner]) => inner !== null && inner?.length !== 0)
    .map(([name, inner]) => `${name}: ${typeof inner === "object" ? JSON.stringify(inner) : inner}`)
    .join("title" in value ? ", " : "\n");
}

/** The two sides, without the lines that they begin and end with alike. */
function differing(before, after) {
  const [old, fresh] = [before, after].map((value) => (value === null || value.length === 0 ? [] : words(value).split("\n")));
  let start = 0;
  while (start < old.length && old[start] === fresh[start]) start++;
  while (Math.min(old.length, fresh.length) > start && old.at(-1) === fresh.at(-1)) old.pop(), fresh.pop();
  const texts = [old, fresh].map((lines) => lines.slice(start).join("\n"));
  // Within a long line too, the first difference must be in sight.
  let alike = 0;
  while (alike < texts[0].length && texts[0][alike] === texts[1][alike]) alike++;
  const from = alike > 2 * CONTEXT ? alike - CONTEXT : 0;
  return texts.map((text) => `${from ? "…" : ""}${text.slice(from, from + LONGEST)}${text.length > from + LONGEST ? "…" : ""}`);
}

function change({ field, before, after }) {
  const [old, fresh] = differing(before, after);
  return [h("dt", field), h("dd", old && h("del", old), fresh && h("ins", fresh))];
}

function changes({ documents, more, parent }, commit) {
  const one = ({ kind, id, status, changes: fields }) =>
    h(
      "div.document",
      h("p", badge(TONES[status], sentence(status.toLowerCase())), ` ${kind} `, kind === "task" ? h("a.id", { href: changed({ task: id }) }, id) : h("span.id", id)),
      h("dl.changes", fields.filter(({ field }) => !BOOKKEEPING.includes(field)).map(change)),
    );
  const command = parent ? `tur diff ${parent.slice(0, 10)} ${commit.slice(0, 10)}` : `git show ${commit.slice(0, 10)}`;
  return [
    documents.length ? documents.map(one) : h("p.muted", "No field changed, but for heartbeats and lease renewals."),
    more && h("p.muted", `These are the first ${documents.length} documents. For all: `, h("code", command)),
    h("p", h("button", { onclick: () => actAndTell("undo", { commit }, "Undone, as a new operation.") }, "Undo this")),
  ];
}

/** With a task's id it shows only that task's changes, and the day as well as the time. */
export function operation(row, task) {
  const inside = h("div.diff");
  const ontoggle = async ({ target }) => {
    if (!target.open) return;
    patch(target.lastChild, await read("operation", { commit: row.commit, task }).then((found) => changes(found, row.commit), problem));
  };
  const summary = h(
    "summary",
    avatar(row.agent_id),
    h("span.what", row.summary.replace(/^\w+: /, ""), row.also.slice(0, CONSEQUENCES).map((line) => h("span.also", line))),
    row.ends_lease && badge("bad", "Lease lost"),
    !task && h("span.id", row.op),
    h("time.muted", { datetime: row.timestamp }, (task ? moment : clock)(row.timestamp)),
  );
  return h("details.operation", { "data-key": row.commit, "data-own": true, ontoggle }, summary, inside);
}
