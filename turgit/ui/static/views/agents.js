// What each agent is doing, and the controls that steer it.

import { read, send, statePath } from "../api.js";
import { checklist } from "../checklist.js";
import { outage } from "../connection.js";
import { h } from "../dom.js";
import { toast } from "../notices.js";
import { avatar, badge, bar, empty, evidence, facts, heading, plural, section, sentence, taskLink, timeLeft } from "../parts.js";
import { address, refresh } from "../route.js";
import { messageButton } from "../steer.js";
import { ago, left, moment } from "../time.js";
import { followPlan, openPlan } from "./plan.js";

export const load = async () => (await Promise.all([read("agents"), followPlan()]))[0];

const DOING = {
  working: "At work",
  lost: "Lost its lease",
  killed: "Ended with its runner",
  free: "Free",
  silent: "Silent",
  idle: "Asleep",
  handing_off: "Handing over",
  receiving_handoff: "Offered a handover",
};
const LEVELS = { green: "good", yellow: "warn", red: "bad" };
const MONITORS = { waiting: "info", matched: "good", expired: "plain" };

async function switchMode(agentId, mode, version) {
  if (outage()) return toast(outage());
  await send("PUT", statePath(agentId), { mode, version }).catch((error) =>
    toast(error.status === 409 ? `${agentId} changed something just now. Look again, and repeat it.` : error),
  );
  refresh();
}

function monitor(found) {
  const known = {
    "Waits until": found.condition,
    Saw: found.detail,
    Started: moment(found.created_at),
    Matched: found.matched_at && moment(found.matched_at),
    Expires: found.status === "waiting" && `${moment(found.expires_at)} (${left(found.expires_at)})`,
    Checked: found.status === "waiting" && (found.here ? "by this panel" : "in the clone that made it"),
  };
  return h(
    "details.monitor",
    { "data-key": found.id },
    h("summary", h("span.name", found.name), h("span.muted", found.detail ?? found.condition), badge(MONITORS[found.status], sentence(found.status))),
    facts(known),
  );
}

function context(reading) {
  return h("div.context", h("span.muted", "Context"), bar(reading.percent / 100, LEVELS[reading.level]), `${Math.round(reading.percent)}% · ${reading.level}`);
}

function card({ agent, state, task, monitors, ...found }) {
  const about = [DOING[found.doing], agent.harness, found.heard_at && `heard ${ago(found.heard_at)}`];
  const other = state.mode === "plan" ? "execute" : "plan";
  const lists = { "Lost its lease on": found.lost, "Also holds": found.other_tasks, "Hands over": found.handing_over, "Is offered": found.offered };
  const items = state.tasks.map(({ text, ...rest }) => ({ ...rest, title: text }));
  return h(
    "article.agent",
    { "data-key": agent.id, "aria-label": agent.id },
    h(
      "header",
      avatar(agent.id),
      h("div", h("h2", agent.id), h("p.muted", about.filter(Boolean).join(" · "))),
      found.coordinator && badge("plain", "Coordinator"),
      h(`span.badge.mode.${state.mode === "plan" ? "accent" : "plain"}`, sentence(state.mode)),
    ),
    agent.context && context(agent.context),
    section(
      "Task",
      task ? [taskLink(task), h("div.lease", task.holder && timeLeft(task.holder), evidence(task.evidence)), checklist(task.task_id, items)] : h("p.muted", "Holds no task."),
    ),
    Object.entries(lists).map(([title, tasks]) => tasks.length > 0 && section(title, tasks.map(taskLink))),
    monitors.length > 0 && section("Monitors", monitors.map(monitor)),
    found.unread > 0 && h("a", { href: address("inbox") }, plural(found.unread, "unread message")),
    h(
      "footer",
      messageButton(agent.id, "Message"),
      h("button", { onclick: () => openPlan(agent.id, state) }, state.plan.trim() ? "Open plan" : "Write a plan"),
      h("button.quiet", { onclick: () => switchMode(agent.id, other, state.version) }, `Switch to ${sentence(other)}`),
    ),
  );
}

export function draw(team) {
  if (team.length === 0) return empty("No agents yet", "An agent shows here as soon as it starts work in this repository.", "tur wake");
  const working = team.filter((each) => each.doing === "working").length;
  return [heading("Agents", `${plural(team.length, "agent")}, ${working} at work`), h("div.team", team.map(card))];
}
