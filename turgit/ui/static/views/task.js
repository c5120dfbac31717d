// A task's details, in the drawer.

import { actAndTell } from "../act.js";
import { checklist } from "../checklist.js";
import { command } from "../command.js";
import { h } from "../dom.js";
import * as drafts from "../drafts.js";
import { STATUS, badge, dot, evidence, facts, holder, marks, partsProgress, progress, prose, remark, section, taskLink, who } from "../parts.js";
import { address, set, taskAddress } from "../route.js";
import { answerForm, noteForm } from "../steer.js";
import { moment } from "../time.js";

const MORE = 200;

export const showMore = (isCut, shown) => isCut && h("button.more", { onclick: () => set({ listed: shown.length + MORE }) }, "Show more");
const listed = (title, entries, draw, ...rest) => entries?.length > 0 && section(title, entries.map(draw), rest);
const missingTask = (id) => h("p.task-link", h("span.id", id), badge("bad", "No such task"));
const file = (path) => h("p", h("code", path));

function baseline({ command: line, expected_result: expected, last_run: run }, card) {
  return section(
    "Evidence",
    facts({
      Baseline: h("code", line),
      Expected: expected,
      Result: [evidence(card.evidence), " ", card.evidence.summary],
      Failing: run?.failing?.length > 0 && run.failing.map(file),
      Run: run && [moment(run.at), run.agent_id && ` by ${run.agent_id}`],
    }),
    run?.tail && h("details", h("summary", "End of its output"), h("pre", run.tail)),
    ["stale", "unverified"].includes(card.evidence.verdict) && card.stage === "in_progress" && command(`tur task verify ${card.task_id}`),
  );
}

function handover(packet) {
  return section(
    `Handover (${packet.state})`,
    packet.note && prose(packet.note),
    facts({
      From: who(packet.from),
      To: packet.to ? who(packet.to) : "any able agent",
      Needs: packet.needs?.join(", "),
      Results: packet.results?.length > 0 && packet.results.map(prose),
      Carries: packet.changes?.taken.join(", "),
      Reason: packet.reason,
    }),
  );
}

function priorities({ task_id: id, priority, version }) {
  const choose = (level) => level !== priority && actAndTell("edit", { task_id: id, fields: { priority: level }, if_version: version });
  const button = (level) => h("button.small", { "aria-pressed": `${level === priority}`, onclick: () => choose(level) }, `P${level}`);
  return h("div.choice", { role: "group", "aria-label": "Priority" }, [0, 1, 2, 3, 4].map(button));
}

function questions({ task_id: id, questions: asked = [] }, card) {
  const exchange = ({ by, at, text, answer }) => [remark(by, at, text), answer && remark(answer.by, answer.at, answer.text)];
  const canAnswer = card.asks || drafts.get(`answer ${id}`);
  return (asked.length > 0 || canAnswer) && section("Questions", asked.map(exchange), canAnswer && answerForm(id, asked.filter((each) => !each.answer)));
}

export function details({ task, card, needs, needed_by: neededBy, notes, parts, more, missing, ...found }) {
  const id = task.task_id;
  return [
    facts({
      Status: h("div.holder", dot(card.stage), h("span.stage", STATUS[card.stage]), marks(card)),
      Holder: holder(card.holder),
      "Not ready": found.held_back && !card.asks && `It ${found.held_back}`,
      Forced: found.forcings.length > 0 && found.forcings.map(({ at, by, what }) => h("p", `${by} ${what}, ${moment(at)}`)),
      Priority: priorities(card),
      Progress: progress(card),
      Branch: task.branch && h("code", task.branch),
      Labels: task.labels.length > 0 && h("div.labels", task.labels.map((label) => h("span.label", label))),
      "Part of": task.parent && h("a.id", { href: taskAddress(task.parent) }, task.parent),
      Created: task.created_at && [moment(task.created_at), task.created_by && ` by ${task.created_by}`],
    }),
    questions(task, card),
    task.objective && section("Objective", prose(task.objective)),
    card.items > 0 && section("Items", checklist(id, task.work_items)),
    parts.length > 0 && section("Parts", partsProgress(card), parts.map(taskLink), showMore(more.parts, parts)),
    card.evidence && baseline(task.verification_baseline, card),
    task.handover && handover(task.handover),
    listed("Earlier work", found.earlier_work, prose),
    listed("Files", task.target_files, file),
    listed("Shared files", task.shared_files, file),
    needs.length + missing.length > 0 && section("Depends on", needs.map(taskLink), missing.map(missingTask)),
    listed("Needed by", neededBy, taskLink, showMore(more.needed_by, neededBy)),
    needs.length + neededBy.length > 0 && h("p.part", h("a", { href: address("graph", { around: id }) }, "Show it in the graph")),
    listed("Breadcrumbs", task.context_breadcrumbs, prose),
    section("Notes", noteForm(id), notes.map((each) => remark(each.sender, each.timestamp, each.content)), showMore(more.notes, notes)),
  ];
}
