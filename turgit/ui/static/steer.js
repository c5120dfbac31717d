// The buttons and forms with which a person steers tasks and agents. The server says which of them a task offers.

import { act, actAndTell } from "./act.js";
import { read } from "./api.js";
import { h } from "./dom.js";
import { form } from "./form.js";
import { toast } from "./notices.js";
import { openSheet } from "./sheet.js";
import { taskArguments, taskFields } from "./task-form.js";

const choices = (names) => names.map((name) => [name, name]);

/** For each action that asks first: its button, and a function from the task to the rest of its form. */
const ASKED = {
  edit: ["Edit", (task) => ({ fields: taskFields(task), button: "Save", news: "Saved", args: ({ typed }) => ({ fields: taskArguments(typed) }) })],
  reassign: [
    "Reassign",
    (task, agents) => ({
      about: "It becomes a handover, which is kept for the agent that you choose. Whoever holds it now is told.",
      fields: [
        { name: "to", label: "To", value: "all", options: [["all", "Any agent"], ...choices(agents)] },
        { name: "note", label: "Note", lines: 3 },
      ],
      news: "Handed over",
    }),
  ],
  release: ["Release", () => ({ about: "Any agent may then claim it. Whoever holds it now is told, and its code stays where it is.", news: "Released" })],
  defer: [
    "Defer",
    () => ({
      about: "It stays out of the ready work, with its parts.",
      fields: [
        { name: "until", label: "Until", placeholder: "3d or 2027-01-15; if left empty, until you resume it" },
        { name: "reason", label: "Reason" },
      ],
      news: "Deferred",
    }),
  ],
  cancel: ["Cancel task", () => ({ about: "It no longer blocks other tasks, and its parts wait. Whoever holds it is told, and you can reopen it.", news: "Cancelled" })],
  reopen: ["Reopen", () => ({ about: "It becomes pending. Its code and its reviews stay.", fields: [{ name: "note", label: "A note for the next agent", lines: 3 }], news: "Reopened" })],
};

async function ask(action, card, agents) {
  const id = card.task_id;
  const [label, describe] = ASKED[action];
  const load = async () => (await read("task", { id })).task;
  let task = action === "edit" ? await load() : card;
  openSheet(() => {
    const { button = label, news, args = ({ values }) => values, ...rest } = describe(task, agents);
    const submit = (given) =>
      act(action, { task_id: id, if_version: given.seen, ...args(given) }, `${news} ${id}.`).catch(async (error) => {
        if (error.type !== "VersionConflictError") throw error;
        task = await load();
        throw Object.assign(error, { message: `${id} has changed since you opened this` });
      });
    return { ...rest, key: `${action} ${id}`, title: `${label} ${id}`, buttons: [button], seen: task.version, submit };
  });
}

function stopButton({ task_id: id, attempt_id }) {
  const description = {
    key: `stop ${id}`,
    title: `Stop the agent on ${id}`,
    about: "The runner ends it, and its work stays in the task's worktree. The task is deferred until you resume it.",
    fields: [{ name: "reason", label: "Reason" }],
    buttons: ["Stop it"],
    submit: ({ values }) => act("stop", { attempt_id, ...values }, `Stopping the agent on ${id}.`),
  };
  return h("button", { "data-key": "stop", onclick: () => openSheet(() => description) }, "Stop");
}

export function actionButton(action, card, agents) {
  const approve = () => actAndTell("approve", { task_id: card.task_id, if_version: card.version }, `Accepted ${card.task_id}. Agents may now take it.`);
  if (action === "approve") return h("button", { "data-key": action, onclick: approve }, "Accept");
  if (action === "stop") return stopButton(card);
  const resume = () => actAndTell("defer", { task_id: card.task_id, clear: true, if_version: card.version }, `Resumed ${card.task_id}.`);
  if (action === "part") return newTaskButton("Add a part", { parent: card.task_id });
  if (action === "resume") return h("button", { "data-key": action, onclick: resume }, "Resume");
  return h("button", { "data-key": action, onclick: () => ask(action, card, agents).catch(toast) }, ASKED[action][0]);
}

/** `preset` has the values that some fields start with. */
export function newTaskButton(label = "New task", preset = {}) {
  const fields = taskFields().map((field) => ({ ...field, value: preset[field.name] ?? field.value }));
  const submit = ({ values }) => act("create", taskArguments(values), (answer) => `Created ${answer.task_id}.`);
  return h("button", { "data-key": label, onclick: () => openSheet(() => ({ key: `create ${Object.values(preset)}`, title: label, fields, buttons: ["Create"], submit })) }, label);
}

export function messageButton(agentId, label = `Message ${agentId}`, suggestion = "") {
  const description = {
    key: `message ${agentId}`,
    title: `Message to ${agentId}`,
    about: "A reply comes to the inbox.",
    fields: [{ name: "content", label: "Message", value: suggestion, lines: 4, required: true }],
    buttons: ["Send"],
    submit: ({ values }) => act("message", { to: agentId, ...values }, `Sent to ${agentId}.`),
  };
  return h("button", { "data-key": "message", onclick: () => openSheet(() => description) }, label);
}

export const answerForm = (taskId, questions) =>
  form({
    key: `answer ${taskId}`,
    isBare: true,
    fields: [{ name: "text", label: "Your answer", lines: 1, required: true }],
    buttons: ["Answer"],
    seen: questions.map((each) => each.at),
    submit: ({ values, seen }) => act("answer", { task_id: taskId, asked_at: seen, ...values }, `Answered on ${taskId}.`),
  });

export const answerAllForm = (taskIds) =>
  form({
    key: "all answers",
    isBare: true,
    fields: [{ name: "text", label: "One answer for all of them", lines: 1, required: true }],
    buttons: ["Answer all"],
    seen: taskIds,
    submit: ({ values, seen }) => act("answer_all_failed", { task_ids: seen, ...values }, "Answered the runner's questions."),
  });

export const noteForm = (taskId) =>
  form({
    key: `note ${taskId}`,
    isBare: true,
    fields: [{ name: "content", label: "A note for whoever works on it", lines: 1, required: true }],
    buttons: ["Add note"],
    submit: ({ values }) => act("note", { task_id: taskId, ...values }),
  });
