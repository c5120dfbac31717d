// Tasks that have parts, and how far those are.

import { read } from "../api.js";
import { h } from "../dom.js";
import { STATUS, empty, heading, number, partsProgress, plural, taskLink, who } from "../parts.js";
import { taskAddress } from "../route.js";
import { actionButton, newTaskButton } from "../steer.js";

export const load = () => read("epics");

const part = (card) =>
  h("li", { "data-key": card.task_id }, taskLink(card), card.holder?.how === "holds" ? who(card.holder.agent_id) : h("span.left", STATUS[card.stage]));

const epic = ({ card, parts, count, action }) =>
  h(
    "article.epic",
    { "data-key": card.task_id, "aria-label": card.task_id },
    h("h2", taskLink(card)),
    partsProgress(card),
    h("ul.parts", parts.map(part)),
    h("footer", actionButton("part", card), actionButton(action, card), count > parts.length && h("a", { href: taskAddress(card.task_id) }, `and ${number(count - parts.length)} more`)),
  );

export function draw({ epics, total }) {
  const create = newTaskButton("New epic", { labels: "epic" });
  if (total === 0) return empty("No open epics", "A task becomes an epic when another names it as its parent.", "tur task update AUTH-12 --parent AUTH", h("p", create));
  const summary = `${epics.length < total ? `The first ${epics.length} of ` : ""}${plural(total, "epic")} with open work`;
  return [heading("Epics", summary, create), h("div.team.wide", epics.map(epic))];
}
