// The fields in which a task is created or edited.

const PRIORITIES = ["P0, first", "P1", "P2", "P3", "P4, last"].map((words, level) => [String(level), words]);
const SEPARATORS = { work_items: "\n", target_files: "\n", shared_files: "\n", labels: ",", depends_on: "," };

export function taskFields(task) {
  return [
    { name: "title", label: "Title", value: task?.title, required: true },
    !task && { name: "task_id", label: "Id", placeholder: "A new one, if left empty", half: true, mono: true },
    { name: "priority", label: "Priority", value: String(task?.priority ?? 2), options: PRIORITIES, half: !task },
    { name: "objective", label: "Objective", value: task?.objective, lines: 3 },
    { name: "work_items", label: "Items, one a line", value: task?.work_items.map((item) => item.title).join("\n"), lines: 3 },
    { name: "target_files", label: "Files to claim, one a line", value: task?.target_files.join("\n"), lines: 2, half: true, mono: true },
    { name: "shared_files", label: "Shared files, one a line", value: task?.shared_files.join("\n"), lines: 2, half: true, mono: true },
    { name: "depends_on", label: "Depends on, with commas", value: task?.depends_on.join(", "), half: true, mono: true },
    { name: "parent", label: "Part of", value: task?.parent ?? "", half: true, mono: true },
    { name: "labels", label: "Labels, with commas", value: task?.labels.join(", "), half: true },
    { name: "baseline", label: "Baseline command", value: task?.verification_baseline?.command, half: true, mono: true },
  ].filter(Boolean);
}

/** What was typed, as the operations take it. */
export function taskArguments(typed) {
  const read = (name, text) => {
    if (name in SEPARATORS) return text.split(SEPARATORS[name]).map((each) => each.trim()).filter(Boolean);
    return name === "priority" ? Number(text) : text.trim();
  };
  return Object.fromEntries(Object.entries(typed).map(([name, text]) => [name, read(name, text)]));
}
