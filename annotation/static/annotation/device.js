// What is kept in this browser. Storage may be blocked or full; the page then works without it.

import { config } from "./config.js";

const slot = (name) => `eqbench:${config.rater}:${name}`;

export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(slot(name)));
  } catch {
    return null;
  }
}

/** Returns whether it was kept. Null forgets. */
export function keep(name, value) {
  try {
    if (value === null) localStorage.removeItem(slot(name));
    else localStorage.setItem(slot(name), JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
