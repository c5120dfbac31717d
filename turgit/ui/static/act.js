// Asks the server to run one of a person's actions. The server alone decides whether that is allowed.

import { send } from "./api.js";
import { outage } from "./connection.js";
import { toast } from "./notices.js";
import { sentence } from "./parts.js";
import { refresh } from "./route.js";

/** `news` is what to say afterwards, or a function that makes that from the answer. */
export async function act(action, args, news) {
  // A suspended server would carry it out whenever it wakes, long after the person has given up on it.
  if (outage()?.status === 0) throw outage();
  try {
    const answer = await send("POST", `panel/do/${action}`, args);
    const words = [typeof news === "function" ? news(answer) : news, ...answer.warnings.map(sentence)];
    if (words.some(Boolean)) toast(words.filter(Boolean).join(" "));
    return answer;
  } finally {
    refresh();
  }
}

/** For a button, which has no place of its own to show a refusal. */
export const actAndTell = (action, args, news) =>
  act(action, args, news).catch((error) => {
    if (error.type === "VersionConflictError" && "if_version" in args) {
      Object.assign(error, { message: `${args.task_id} changed just now`, hint: "Look again, and repeat it if it still applies." });
    }
    toast(error);
  });

// The second click of a double click would repeat an action on the state that the first has just changed.
addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && (event.stopPropagation(), event.preventDefault()), true);
