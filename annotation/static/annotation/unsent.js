// Holds the changes to one draft until the server confirms them. Each has its own place in the device's storage, so no
// tab writes over another's, and names the version that it is based on, so any tab may deliver it.

import { flat, isEmpty, merge, nested, only } from "./merge.js";
import { Refused, send } from "./server.js";
import { load, namesStarting, store } from "./storage.js";

const PREFIX = "unsent:";
const LONGEST_AGO_SECONDS = 24 * 3600;

export const isStale = (error) => error instanceof Refused && error.data?.version !== undefined;

// Without `sent`, which its own tab writes whenever it tries the line.
const contentOf = (fields) => JSON.stringify([fields?.version, fields?.change, fields?.rating]);

export class Unsent {
  route;
  id;
  version = 0;
  base = {};
  change = {};
  // The request that has had no answer yet. It is sent again as it was, and is then not stale.
  sent = null;
  isCorrection = false;
  // A rating from which the page has moved on, as `{body, next, shownAt}`. It goes before any change.
  rating = null;
  #name;
  #isClosed = false;
  #refusal = null;
  #isOnDevice = true;
  // If it is another tab's, or an earlier visit's, its content as that left it.
  #found = null;

  constructor(fields, name = PREFIX + crypto.getRandomValues(new Uint32Array(2)).join("")) {
    Object.assign(this, fields);
    this.#name = name;
  }

  /** Returns all that this device holds for a route. */
  static stored(route) {
    const found = (name, fields) => {
      const unsent = new Unsent(fields, name);
      unsent.#found = contentOf(fields);
      return unsent;
    };
    return namesStarting(PREFIX).map((name) => found(name, load(name))).filter((unsent) => unsent.route === route);
  }

  get name() {
    return this.#name;
  }

  get isEmpty() {
    return isEmpty(this.change);
  }

  get isOnDevice() {
    return this.#isOnDevice;
  }

  /** What it belongs to was handed in elsewhere. */
  get isClosed() {
    return this.#isClosed;
  }

  /** Why the server would not take it, until it is changed again. */
  get refusal() {
    return this.#refusal;
  }

  /** Its own tab has changed it since it was found. */
  get isOutdated() {
    return Boolean(this.#found) && this.#found !== contentOf(load(this.#name));
  }

  get isDue() {
    return Boolean(this.rating) || (!this.isEmpty && !this.#isClosed && !this.#refusal);
  }

  /** The draft as the server last had it. */
  get state() {
    return { version: this.version, draft: nested(this.base), closed: this.#isClosed };
  }

  get answer() {
    const all = { ...flat({ comment: "" }), ...this.base, ...this.change };
    return nested(only(all, (key) => all[key] !== null));
  }

  add(change) {
    this.change = { ...this.change, ...change };
    this.#refusal = null;
    this.keep();
  }

  clear() {
    Object.assign(this, { change: {}, sent: null, rating: null });
    this.keep();
  }

  /** One that was found stays as it is until all of it is delivered, so that its own tab can tell what was. */
  keep() {
    const isDelivered = this.isEmpty && !this.rating;
    if (this.#found && (!isDelivered || this.isOutdated)) return;
    this.#isOnDevice = store(this.#name, isDelivered ? null : this);
  }

  /** Forgets the changes that have been delivered. */
  confirm(delivered) {
    this.base = { ...this.base, ...delivered };
    this.change = only(this.change, (key) => this.change[key] !== delivered[key]);
    this.sent = null;
  }

  /** Moves on to the server's draft, and returns what is new in it. */
  catchUp({ version, draft, closed }) {
    this.#isClosed ||= Boolean(closed) && !this.isCorrection;
    if (!draft || version < this.version) return {};
    const { change, news } = merge(this, flat(draft));
    // A rating stays stale once there is something that the rater has not seen.
    if (this.rating?.body.version === this.version && isEmpty(news) && !closed) this.rating.body.version = version;
    Object.assign(this, { version, base: flat(draft), change, sent: null });
    this.keep();
    return news;
  }

  /** Sends the rating, and returns the server's `data`, or its refusal as `error`. The answers then stay as a draft. */
  async sendRating() {
    const { body, next, shownAt } = this.rating;
    const { version } = body;
    const ago = Math.min(Math.max(0, Math.round((Date.now() - shownAt) / 1000)), LONGEST_AGO_SECONDS);
    try {
      const { data } = await send("PUT", `${this.route}/${this.id}/rating/`, { ...body, next: { id: next, seconds_ago: ago } });
      this.clear();
      return { data };
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      if (isStale(error)) this.catchUp(error.data);
      // The newer version was this draft's own, and only the answer to it was lost.
      if (body.version !== version) return this.sendRating();
      this.rating = null;
      this.keep();
      return { error };
    }
  }

  /** Sends the changes once, and returns what is new from elsewhere. */
  async send() {
    const sent = (this.sent ??= this.change);
    this.keep();
    const body = { ...nested(sent), version: this.version, ...(this.isCorrection && { correcting: true }) };
    try {
      const { data } = await send("PATCH", `${this.route}/${this.id}/draft/`, body);
      if (!data.closed || this.isCorrection) {
        this.confirm(sent);
        // The server may spell a score in its own way, which is no news.
        Object.assign(this.base, only(flat(data.draft ?? {}), (key) => Object.hasOwn(sent, key)));
      }
      return this.catchUp(data);
    } catch (error) {
      if (isStale(error)) return this.catchUp(error.data);
      if (!(error instanceof Refused)) throw error;
      [this.sent, this.#refusal] = [null, this.change === sent ? error : null];
      return {};
    } finally {
      this.keep();
    }
  }
}
