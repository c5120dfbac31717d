// Tasks in a column for each stage.

import { read } from "../api.js";
import { h } from "../dom.js";
import { STATUS, agentFilter, dot, empty, evidence, heading, holder, marks, number, partsProgress, plural, priority, progress, searchField } from "../parts.js";
import { set, taskAddress } from "../route.js";
import { newTaskButton } from "../steer.js";

export const load = (params) => read("board", params);

const MORE = 50;
const NONE = {
  in_progress: "Nobody is working on a task.",
  handover: "No work is waiting to change hands.",
  pending: "Nothing is ready to be claimed.",
  blocked: "Nothing waits for another task.",
  completed: "Nothing is finished yet.",
};

function card(task) {
  const waits = task.waits_for;
  const badges = [...marks(task), evidence(task.evidence)].filter(Boolean);
  return h(
    "a.card",
    { href: taskAddress(task.task_id), "data-key": task.task_id },
    h("div.row", h("span.id", task.task_id), priority(task.priority)),
    h("div.title", task.title),
    task.labels.length > 0 && h("div.labels", task.labels.slice(0, 4).map((label) => h("span.label", label))),
    waits.length > 0 && h("div.waits", `Waits for ${waits.slice(0, 3).join(", ")}`, waits.length > 3 && ` and ${waits.length - 3} more`),
    partsProgress(task) || progress(task),
    badges.length > 0 && h("div.labels", { "data-key": "badges" }, badges),
    holder(task.holder),
  );
}

function column({ status, count, cards }, filtered) {
  const more = () => set({ [status]: cards.length + MORE });
  return h(
    "section.column",
    { "data-key": status, "aria-label": STATUS[status] },
    h("h2", dot(status), STATUS[status], h("span.count", number(count))),
    cards.map(card),
    count === 0 && h("p.none", filtered ? "No match." : NONE[status]),
    count > cards.length && h("button.more", { onclick: more }, `Show more (${number(count - cards.length)} left)`),
  );
}

export function draw(columns, { search, agent }, totals) {
  if (totals.tasks === 0) {
    return empty("No tasks yet", "Create one, or bring yours in with tur import. It shows here at once.", 'tur task create -t "Write the first test"', h("p", newTaskButton()));
  }
  const filtered = Boolean(search || agent);
  const found = columns.reduce((sum, each) => sum + each.count, 0);
  const summary = filtered
    ? `${number(found)} of ${plural(totals.tasks, "task")}`
    : `${number(totals.open)} open, ${number(totals.tasks - totals.open)} closed`;
  const shown = columns.filter((each) => each.count || each.status in NONE);
  return [
    heading("Board", summary, searchField("search", "Filter tasks", search), agentFilter(totals.agents, agent), newTaskButton()),
    found === 0
      ? empty("No task matches", "The filter looks for all of your words in ids, titles, objectives, labels, items and files.")
      : h("div.columns", shown.map((each) => column(each, filtered))),
  ];
}
