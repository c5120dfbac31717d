// What needs the person, as `tur report` lists it, each row with its remedies.

import { actAndTell } from "../act.js";
import { read } from "../api.js";
import { command } from "../command.js";
import { h } from "../dom.js";
import * as drafts from "../drafts.js";
import { RUN_STATES, badge, heading, money, number, plural, prose, remark, taskLink, who } from "../parts.js";
import { address, taskAddress } from "../route.js";
import { actionButton, answerAllForm, answerForm, messageButton } from "../steer.js";
import { ago, moment } from "../time.js";

export const load = () => read("attention");

const KINDS = {
  question: ["accent", "Question"],
  expired: ["bad", "Lease lost"],
  handover: ["accent", "Handover"],
  failing: ["bad", "Failing"],
  conflict: ["warn", "Conflict"],
  unlanded: ["info", "Unlanded"],
  review: ["info", "Review"],
  reverted: ["warn", "Reverted"],
  pull_request: ["info", "Pull request"],
  run: ["bad", "Run"],
  trunk: ["bad", "Trunk"],
  behind: ["warn", "Behind"],
  flaky: ["warn", "Flaky"],
  proposed: ["warn", "Proposed"],
  forced: ["warn", "Forced"],
  sync: ["warn", "Sync"],
};
const LINKS = { code: ["Review the code", "code"], history: ["See what was done", "history"], show: ["Open the task"], attempts: ["See its attempts", "attempts"] };
const LISTED = 8;

function remedy(name, row, agents) {
  if (name in LINKS) return h("a.button", { href: taskAddress(row.task_id, LINKS[name][1]), "data-key": name }, LINKS[name][0]);
  if (name === "run") return h("a.button", { href: address("run"), "data-key": name }, "Open the run");
  if (name === "message") return messageButton(row.message.to, undefined, row.message.content);
  if (name === "sync") return h("button", { onclick: () => actAndTell("sync", {}, "Synced.") }, "Sync now");
  return actionButton(name, row.card, agents);
}

function matter(row, agents) {
  const [tone, title] = KINDS[row.kind] ?? ["plain", row.kind];
  const remedies = row.remedies.map((name) => remedy(name, row, agents));
  return h(
    "article.matter",
    { "data-key": `${row.kind} ${row.task_id}`, "data-kind": row.kind, "aria-label": `${title} ${row.task_id ?? ""}`.trim() },
    h("div.kind", badge(tone, title)),
    h(
      "div.about",
      row.card ? taskLink(row.card, false) : row.task_id && h("a.id", { href: taskAddress(row.task_id) }, row.task_id),
      row.questions.length > 0 ? row.questions.map(({ by, at, text }) => remark(by, at, text)) : prose(row.summary),
      row.kind === "question" && answerForm(row.task_id, row.questions),
      (row.kind !== "question" || remedies.length > 0) && h("div.remedies", remedies, row.kind !== "question" && !row.message && command(row.hint)),
    ),
  );
}

/** When another person answers first, the row stays for as long as it holds text that was typed here. */
const overtaken = (rows) =>
  drafts
    .after("answer ")
    .filter((id) => !rows.some((row) => row.kind === "question" && row.task_id === id))
    .map((id) => ({ kind: "question", task_id: id, summary: "This question is no longer open. What you typed is kept until you discard it.", questions: [], remedies: [] }));

const allAtOnce = (taskIds) =>
  h("div.all-at-once", h("p", `The runner gave up on ${plural(taskIds.length, "task")}. If they failed for one reason, answer them together.`), answerAllForm(taskIds));

const runLine = ({ id, state, started_at: startedAt, cost_usd: cost }) =>
  h("a.task-link", { href: address("run", { id }), "data-key": id }, badge(...RUN_STATES[state]), h("span.name", moment(startedAt)), cost !== null && h("span.left", money(cost)));

function headlines(title, rows, stage, none) {
  const line = (row) => h("div.headline", { "data-key": row.task_id }, taskLink({ ...row, stage }), h("div.holder", row.agent_id && who(row.agent_id), row.cost_usd > 0 && `· ${money(row.cost_usd)}`, row.at && h("span.left", ago(row.at))));
  return h(
    "section.part",
    { "aria-label": title, "data-key": title },
    h("h3", title),
    rows.length ? rows.slice(0, LISTED).map(line) : h("p.muted", none),
    rows.length > LISTED && h("p.muted", `and ${number(rows.length - LISTED)} more`),
  );
}

const notes = (title, lines) => lines.length > 0 && h("section.part", { "aria-label": title, "data-key": title }, h("h3", title), lines.map(prose));

export function draw({ attention, total, in_progress: underWay, landed, completed, unchecked, kept, concerns, runs, given_up: givenUp }, params, { agents }) {
  const rows = [...overtaken(attention), ...attention];
  const others = completed.filter((row) => !landed.some((each) => each.task_id === row.task_id));
  const unlanded = others.filter((row) => row.unlanded);
  const finished = others.filter((row) => !row.unlanded);
  const summary = total > attention.length ? `The first ${attention.length} of ${number(total)}. What has stopped comes first.` : "What has stopped comes first.";
  return [
    heading(total ? "Needs you" : unchecked.length ? "Work landed unchecked" : "Nothing needs you", total ? summary : "No question waits, and nothing is stuck."),
    h(
      "div.report",
      rows.length > 0 && h("div.box", (givenUp.length > 1 || drafts.get("all answers")) && allAtOnce(givenUp), rows.map((row) => matter(row, agents))),
      h(
        "aside",
        runs.length > 0 && h("section.part", { "aria-label": "Runs", "data-key": "Runs" }, h("h3", "Runs"), runs.slice(0, LISTED).map(runLine)),
        headlines("Under way", underWay, "in_progress", "Nobody is working on a task."),
        headlines("Landed in the last 12 hours", landed, "completed", "Nothing."),
        notes("Unchecked", unchecked.map((gap) => `${gap.task_ids.join(", ")}: ${gap.reason}. Next: ${gap.hint}`)),
        notes("Landed with concerns", concerns.filter((each) => each.kind !== "outside_files").map((each) => `${each.task_id}: ${each.summary}`)),
        notes("Kept files", kept.map((each) => `${each.files.slice(0, LISTED).join(", ")}, in ${each.path}`)),
        unlanded.length > 0 && headlines("Completed, not landed", unlanded, "completed"),
        finished.length > 0 && headlines("Also completed", finished, "completed"),
      ),
    ),
  ];
}
