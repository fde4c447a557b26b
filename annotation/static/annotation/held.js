// Keeps the item that the server holds to follow the one on the page, so that it can be shown with no wait.
// It is only in memory: nothing of an item that was never shown stays on the device.

import { config } from "./config.js";
import { send } from "./server.js";

const LEASE_MS = config.leaseSeconds * 1000;

let held = {};
let isAsking = false;

const isYoungerThan = (limitMs, after) => held.after === after && Date.now() - held.at < limitMs;

/** `item` is null where the next item has to wait for the answer to the assignment `after`. */
export function keepHeld(after, item) {
  held = { after, item, at: Date.now() };
}

export function forgetHeld() {
  held = {};
}

/** Asks for the item, unless the server has said lately what it is. If this fails, the rater only waits. */
export function lookAhead(after) {
  if (isAsking || config.preview || isYoungerThan(LEASE_MS / 2, after)) return;
  isAsking = true;
  send("PUT", `assignments/${after}/next/`)
    .then(({ data }) => keepHeld(after, data), () => {})
    .finally(() => (isAsking = false));
}

/** With no connection, nothing could say that the item is still theirs. */
export const heldAfter = (after) => (navigator.onLine && isYoungerThan(LEASE_MS, after) ? held.item : null);
