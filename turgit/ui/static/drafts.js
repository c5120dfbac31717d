// What was typed and not yet sent. The browser stores it, so it outlasts a reload and a restart of the panel.
// Each open tab has drafts of its own, and takes over those of a tab that has gone.

const TAB = crypto.randomUUID();
navigator.locks.request(TAB, () => new Promise(() => {})); // The browser releases it when the tab closes or reloads.

// Another project's panel may get the same port later, and with it the same storage.
let prefix = "";
// The page goes on with these when the storage is full.
const unstored = new Map();

const slot = (key) => `${prefix}${key}\n${TAB}`;

/** The key and the tab of each draft of this project. */
const stored = () =>
  Object.keys(localStorage)
    .filter((name) => name.startsWith(prefix))
    .map((name) => [name, ...name.slice(prefix.length).split("\n")]);

export async function belongTo(clone) {
  prefix = `draft ${clone}\n`;
  const others = stored().filter(([, , tab]) => tab !== TAB);
  const openTabs = others.length ? (await navigator.locks.query()).held.map((lock) => lock.name) : [];
  for (const [name, key, tab] of others) {
    const draft = localStorage.getItem(name);
    if (openTabs.includes(tab) || !draft || get(key)) continue;
    localStorage.removeItem(name);
    keep(key, JSON.parse(draft));
  }
}

export const get = (key) => unstored.get(key) ?? JSON.parse(localStorage.getItem(slot(key)));

export function keep(key, draft) {
  try {
    localStorage.setItem(slot(key), JSON.stringify(draft));
    unstored.delete(key);
  } catch {
    unstored.set(key, draft);
  }
}

export function drop(key) {
  unstored.delete(key);
  localStorage.removeItem(slot(key));
}

/** The rest of each of this tab's keys that begins with these words. */
export const after = (start) =>
  stored()
    .filter(([, key, tab]) => tab === TAB && key.startsWith(start))
    .map(([, key]) => key.slice(start.length))
    .sort();
