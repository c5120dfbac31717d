// The messages between the person and the agents, newest first.

import { act, actAndTell } from "../act.js";
import { read } from "../api.js";
import { h } from "../dom.js";
import { form } from "../form.js";
import { badge, empty, heading, prose, who } from "../parts.js";
import { set, taskAddress } from "../route.js";
import { messageButton } from "../steer.js";
import { ago, moment } from "../time.js";

export const load = ({ limit }) => read("inbox", { limit });

const MORE = 100;

function message({ id, sender, recipient, content, timestamp, task_id: taskId, own, unread, acked_by: readBy }) {
  return h(
    `article.message${unread ? ".unread" : ""}`,
    { "data-key": id },
    h(
      "div.holder",
      who(sender),
      h("span.muted", `to ${recipient === "*" ? "everyone" : recipient}`),
      taskId && h("a.id", { href: taskAddress(taskId) }, taskId),
      unread && badge("info", "New"),
      own && h("span.muted", readBy.length ? `· read by ${readBy.join(", ")}` : "· not read yet"),
      h("time.left", { datetime: timestamp, title: moment(timestamp) }, ago(timestamp)),
    ),
    prose(content),
    !own && h("div.remedies", messageButton(sender, "Reply")),
  );
}

export function draw({ messages, more }, { to = "all" }, { agents, me }) {
  const unread = messages.filter((each) => each.unread).map((each) => each.id);
  const compose = form({
    key: "inbox",
    isBare: true,
    fields: [
      { name: "to", label: "To", value: to, options: [...new Set(["all", ...agents, to])].map((name) => [name, name === "all" ? "Everyone" : name]) },
      { name: "content", label: "Message", lines: 1, required: true },
    ],
    buttons: ["Send"],
    submit: ({ values }) => (set({ to: values.to }), act("message", values)),
  });
  return [
    heading(
      "Inbox",
      ["An agent writes to you with ", h("code", `tur message send ${me} TEXT`)],
      unread.length > 0 && h("button", { onclick: () => actAndTell("read", { message_ids: unread }) }, "Mark all as read"),
    ),
    compose,
    messages.length ? h("div.box", messages.map(message)) : empty("No messages yet", "What you send shows here, and so do the replies."),
    more && h("button.more", { onclick: () => set({ limit: messages.length + MORE }) }, "Show earlier messages"),
  ];
}
