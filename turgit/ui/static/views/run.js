// A run: its state and why, its progress and cost, each agent at work, and where the time went.

import { read } from "../api.js";
import { command } from "../command.js";
import { h } from "../dom.js";
import { OUTCOMES, RUN_STATES, badge, bar, empty, heading, money, number, plural, prose, section, sentence, taskLink, who } from "../parts.js";
import { address, changed, set, taskAddress } from "../route.js";
import { actionButton } from "../steer.js";
import { clock, length, moment, now, seconds } from "../time.js";
import { transcript } from "../transcript.js";

export const load = ({ id, limit }) => read("run", { id, limit });

const isAlive = (run) => ["running", "waiting"].includes(run?.state);
/** An agent's last action and its cost change without any commit. */
export const staleMs = ({ run }) => isAlive(run) && 2000;

const MORE = 200;
const LIVE_ENTRIES = 60;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const SPANS = { limit: ["Limits", "warn"], landing: ["Landing", "accent"], check: ["Trunk check", "plain"] };

function chooser(runs, chosen) {
  const option = (run) => h("option", { value: run.id, selected: run.id === chosen }, `${moment(run.started_at)} · ${RUN_STATES[run.state][1]}`);
  return runs.length > 1 && h("select.runs", { "aria-label": "Run", onchange: ({ target }) => set({ id: target.value, limit: null }) }, runs.map(option));
}

const figure = (name, value, detail) => h("div.figure", { role: "group", "aria-label": name }, h("h3", name), h("strong", value), detail);

function figures(run, end) {
  const { done, total, cost_usd: cost, budget_usd: budget } = run;
  const spent = budget ? Math.min(cost / budget, 1) : 0;
  return h(
    "div.figures",
    total > 0 && figure("Plan", `${number(done)} of ${plural(total, "task")}`, bar(done / total, "good")),
    figure("Cost", `${cost === null ? "Not reported" : money(cost)}${budget ? ` of ${money(budget)}` : ""}`, [
      budget && bar(spent, spent < 0.9 ? "info" : "warn"),
      cost !== null && run.attempts_without_cost > 0 && h("span.muted", `without ${plural(run.attempts_without_cost, "attempt")} of unknown cost`),
    ]),
    figure("Time", length(run.started_at, end), h("span.muted", `from ${moment(run.started_at)}`)),
    figure("Attempts", number(run.attempts), run.queue.length > 0 && h("span.muted", `${plural(run.queue.length, "task")} in the queue`)),
  );
}

function agent({ id, task_id: taskId, title, role, agent: name, started_at: since, cost_usd: cost }) {
  return h(
    "article.agent",
    { "data-key": id, "aria-label": `${name} on ${taskId}` },
    h("div.holder", who(name), role !== "worker" && badge("accent", sentence(role)), h("span.left", length(since, now()), cost !== null && ` · ${money(cost)}`)),
    taskLink({ task_id: taskId, title, stage: "in_progress" }, false),
    transcript(id, LIVE_ENTRIES),
    h("footer", h("a.button", { href: changed({ task: taskId, tab: "attempts", attempt: id }) }, "Whole transcript"), role === "worker" && actionButton("stop", { task_id: taskId, attempt_id: id })),
  );
}

function timeline(run, end) {
  const start = seconds(run.started_at);
  const share = (time) => Math.min(Math.max((seconds(time) - start) / Math.max(end - start, 1), 0), 1);
  const stretch = ({ started_at: from, ended_at: to }, tone, words, href) => {
    const label = `${words} (${clock(from)}, ${length(from, Math.min(seconds(to ?? end), end))})`;
    const style = `left: ${100 * share(from)}%; width: ${100 * (share(to ?? end) - share(from))}%`;
    return h(`${href ? "a" : "span"}.stretch.${tone}`, { href, style, title: label, "aria-label": label, role: !href && "img" });
  };
  const lane = (key, name, stretches) => h("div.lane", { "data-key": key }, name, h("div.track", stretches));
  const ofAttempt = (each) => {
    const [tone, outcome] = OUTCOMES[each.outcome];
    const words = `${each.task_id}, ${each.agent}: ${outcome}${each.summary && `. ${each.summary.slice(0, 200)}`}`;
    return stretch(each, tone, words, changed({ task: each.task_id, tab: "attempts", attempt: each.id }));
  };
  const spans = Map.groupBy(run.spans, (each) => each.kind);
  const tasks = Map.groupBy(run.latest_attempts, (each) => each.task_id);
  const outcomes = new Set(run.latest_attempts.map((each) => each.outcome));
  return h(
    "div.box.lanes",
    h("div.lane.axis", h("span"), h("div.track", TICKS.map((tick) => h("span", clock(start + tick * (end - start), end - start < 600))))),
    [...spans].map(([kind, all]) => lane(kind, h("span.muted", SPANS[kind][0]), all.map((each) => stretch(each, SPANS[kind][1], each.summary)))),
    [...tasks].map(([id, all]) => lane(`task ${id}`, h("a.id", { href: taskAddress(id, "attempts") }, id), all.map(ofAttempt))),
    h("div.labels", [...outcomes].map((outcome) => badge(...OUTCOMES[outcome]))),
  );
}

export function draw({ runs, run }, params, { attention }) {
  if (!run) return empty("No run yet", "A run gives the ready tasks to agents, and lands their work.", "tur run --with claude --land");
  const [tone, state] = RUN_STATES[run.state];
  const times = [...run.latest_attempts, ...run.spans].map((each) => each.started_at).concat(run.latest_attempts.map((each) => each.ended_at));
  const lastSign = Math.max(...[run.started_at, ...times].filter(Boolean).map(seconds));
  const end = isAlive(run) ? now() : seconds(run.ended_at ?? lastSign);
  const earlier = run.attempts - run.latest_attempts.length;
  return [
    heading(["Run ", badge(tone, state)], h("code", run.command), chooser(runs, run.id)),
    (run.reason || run.next) && h(`div.notice.${tone}`, { role: "status" }, run.reason && prose(sentence(run.reason)), run.next && [h("p", "Work is left. To go on:"), command(run.next)]),
    attention > 0 && !run.next && h("p.notice.info", h("a", { href: address("attention") }, `${plural(attention, "thing")} need${attention === 1 ? "s" : ""} you`)),
    figures(run, end),
    run.at_work.length > 0 && section("At work", h("div.team", run.at_work.map(agent))),
    run.queue.length > 0 && section("Waiting to land", h("div.labels", run.queue.map((id) => h("a.id", { href: taskAddress(id, "code") }, id)))),
    section(
      "Timeline",
      !run.is_here && h("p.muted", "It ran in another clone, which has its transcripts, its waits and its landing batches."),
      timeline(run, end),
      earlier > 0 && h("button.more", { onclick: () => set({ limit: run.latest_attempts.length + MORE }) }, `Show earlier attempts (${number(earlier)} left)`),
    ),
  ];
}
