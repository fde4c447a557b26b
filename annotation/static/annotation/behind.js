// Keeps track of the one rating that may be on its way behind the item on the page.

import { say } from "./config.js";
import { byId, whenClosed } from "./screen.js";

let behind = null;

/**
 * `setback` resolves once the rating of the assignment `id` is answered, to the action that must follow if anything
 * went wrong. That is given to `step`, unless a step has taken the rating over by then.
 */
export async function follow(id, setback, step) {
  const own = (behind = { id, setback });
  const action = await setback;
  // What they choose in the dialog is meant for the item on the page.
  if (action && byId("skip-dialog").open) await whenClosed("skip-dialog");
  if (behind !== own) return;
  behind = null;
  if (action) step(action);
}

/** Returns the `id` and the `setback` of a rating that is on its way. The caller must then see to it. */
export function takeBehind() {
  const taken = behind;
  behind = null;
  return taken;
}

/** Words a refusal for someone who has moved on from the item. */
export function whyRefused({ status, data, message }) {
  if (status === 404) return say("changed");
  return data?.closed ? say("finishedElsewhere") : say("notHandedIn", { reason: message });
}
