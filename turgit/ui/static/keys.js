// Shortcuts: digits for the views, / for the filter, and arrows among the board's cards.

import { address } from "./route.js";

const STEPS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

function neighbour(card, [across, down]) {
  const columns = [...document.querySelectorAll(".column")]
    .map((column) => [...column.querySelectorAll(".card")])
    .filter((cards) => cards.length);
  const x = columns.findIndex((cards) => cards.includes(card));
  if (x < 0) return down > 0 ? columns[0]?.[0] : null;
  const cards = columns[x + across] ?? [];
  return cards[Math.min(columns[x].indexOf(card) + down, cards.length - 1)];
}

/** The first Esc empties the filter, and the next leaves it. */
function escapeFrom(filter) {
  if (!filter.value) return document.querySelector("main").focus({ preventScroll: true });
  filter.value = "";
  filter.dispatchEvent(new Event("input"));
}

export function listenForKeys(views) {
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (key === "Escape" && target.type === "search") return event.preventDefault(), escapeFrom(target);
    const isTyping = target.matches("select, textarea, input:not([type=checkbox])");
    if (isTyping && !(key === "ArrowDown" && target.type === "search")) return;
    if (/^[0-9]$/.test(key) && views[key]) location.hash = address(views[key]);
    const next = key === "/" ? document.querySelector(".search input") : STEPS[key] && neighbour(target, STEPS[key]);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}
