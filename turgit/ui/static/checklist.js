// A task's items, which a person may tick.

import { act } from "./act.js";
import { h } from "./dom.js";
import { toast } from "./notices.js";
import { badge } from "./parts.js";
import { repaint } from "./route.js";

// Ticks that the page shows ahead of the state. `savedAt` is set once the server has accepted one.
const ahead = new Map();
let saving = Promise.resolve();

addEventListener("outage", () => ahead.size > 0 && (ahead.clear(), repaint()));
addEventListener("loaded", ({ detail: beganAt }) => {
  for (const [key, tick] of ahead) if (tick.savedAt <= beganAt) ahead.delete(key);
});

function item(taskId, { id, title, status }) {
  const key = `${taskId} ${id}`;
  const onchange = ({ target }) => {
    const tick = { done: target.checked };
    ahead.set(key, tick);
    // One after another, or a quick second click could overtake the first.
    saving = saving.then(() =>
      act("check", { task_id: taskId, item: id, title, done: tick.done }, () => void (tick.savedAt = performance.now())).catch((error) => {
        ahead.delete(key);
        toast(error);
        repaint();
      }),
    );
  };
  const box = h("input", { type: "checkbox", checked: ahead.get(key)?.done ?? status === "completed", onchange });
  return h(`li.${status}`, { "data-key": key }, h("label", box, h("span", title)), status === "in_progress" && badge("info", "Now"));
}

export const checklist = (taskId, items) => items.length > 0 && h("ul.items", items.map((each) => item(taskId, each)));
