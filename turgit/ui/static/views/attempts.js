// A task's attempts, in the drawer. Each opens to its transcript, which begins with its prompt.

import { h } from "../dom.js";
import { OUTCOMES, badge, money, number, prose, who } from "../parts.js";
import { address, set } from "../route.js";
import { length, moment, now } from "../time.js";
import { transcript } from "../transcript.js";
import { showMore } from "./task.js";

function attempt(found, isOpen) {
  const { id, run_id: runId, role, outcome, counted, tokens, cost_usd: cost, started_at: from, ended_at: to } = found;
  const facts = [
    moment(from),
    (to || outcome === "running") && length(from, to ?? now()),
    tokens && `${number(tokens.input)} tokens in, ${number(tokens.output)} out`,
    cost === null ? "no cost reported" : money(cost),
    !counted && !["running", "completed"].includes(outcome) && "not counted against the task",
  ];
  return h(
    "article.note.attempt",
    { "data-key": id },
    h("div.holder", who(found.agent), h("span.muted", `as ${role}`), badge(...OUTCOMES[outcome]), runId && h("a.left", { href: address("run", { id: runId }) }, "Its run")),
    h("p.muted", facts.filter(Boolean).join(" · ")),
    found.summary && prose(found.summary),
    h("button.small", { "aria-expanded": `${isOpen}`, onclick: () => set({ attempt: isOpen ? null : id }) }, "Prompt and transcript"),
    isOpen && transcript(id),
  );
}

export const attempts = ({ attempts: all, more }, openId) =>
  all.length ? [all.map((each) => attempt(each, each.id === openId)), showMore(more.attempts, all)] : h("p.muted", "No run has worked on it.");
