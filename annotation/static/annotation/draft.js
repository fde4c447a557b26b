// Keeps the draft on the page in step with the server, and with the rater's other tabs and devices.
// docs/development/architecture.md describes how.

import { say } from "./config.js";
import { flat, isEmpty, merge, mergedText, nested } from "./merge.js";
import { retry, send } from "./server.js";
import { load, onRemoved, store } from "./storage.js";
import { isStale, Unsent } from "./unsent.js";

const PAUSE_MS = 400;
const noop = () => {};

/** Calls `action` when the rater comes back to this tab. */
export function whenShown(action) {
  document.addEventListener("visibilitychange", () => document.hidden || action());
  addEventListener("focus", action);
  addEventListener("pageshow", ({ persisted }) => persisted && action());
}

export class Draft {
  #own = null;
  #lastHandedIn = null;
  // The draft before this one, until its rating is answered. Only then does the server know this one.
  #behind = null;
  // By name: what the server would not take, apart from the draft on the page.
  #others = new Map();
  #queue = Promise.resolve();
  #flushing = null;
  #onFailure;
  #newsCount = 0;
  #timer;
  sentAt = 0;

  /**
   * `route` is where the API keeps what the drafts belong to, and `formerName` where an earlier release stored them.
   * `report` gets the state of saving in words, and `onNews` the changes to show that were made elsewhere.
   * `onClosed` is called when the open draft turns out to be handed in elsewhere.
   * `onLeftovers` gets the work that cannot be saved where it was typed, for the rater to use or discard.
   * `onSaved` is called when the server has all of the open draft.
   * `onRefused` gets the refusal of a rating that another tab or an earlier visit left on the device.
   */
  constructor({ route, formerName, report, onNews, onClosed = noop, onLeftovers = noop, onSaved = noop, onRefused = noop }) {
    Object.assign(this, { route, report, onNews, onClosed, onLeftovers, onSaved, onRefused });
    const former = Object.entries(load(formerName) ?? {}).map(([id, change]) => this.addFormer(id, change));
    if (former.every(Boolean)) store(formerName, null);
    document.addEventListener("visibilitychange", () => document.hidden && this.flush());
    addEventListener("beforeunload", (event) => (this.#isAtRisk || this.#behind) && event.preventDefault());
    onRemoved((name, { change }) => this.#deliveredElsewhere(name, change));
  }

  /** Takes over a change that an earlier release left on the device. Returns whether it is stored anew. */
  addFormer(id, change, { isCorrection = false } = {}) {
    const unsent = new Unsent({ route: this.route, id, isCorrection });
    unsent.add(flat(change));
    this.#others.set(unsent.name, unsent);
    return unsent.isOnDevice;
  }

  get #all() {
    return [...this.#others.values(), ...(this.#own ? [this.#own] : [])];
  }

  get #isAtRisk() {
    return this.#all.some((each) => !each.isEmpty && !each.isOnDevice);
  }

  get version() {
    return this.#own.version;
  }

  /** The server's draft with the changes made here. */
  get answer() {
    return this.#own.answer;
  }

  get isSaved() {
    return !this.#own || this.#own.isEmpty;
  }

  get isClosed() {
    return Boolean(this.#own?.isClosed);
  }

  get leftovers() {
    // With the sign-in refused, a draft waits on the device for a link that works.
    const isRefused = (each) => each !== this.#own && each.refusal && each.refusal.status !== 401;
    return this.#all.filter((each) => !each.isEmpty && (each.isClosed || isRefused(each)));
  }

  /** Starts on a draft as the server has it. Returns the answers to show, with any that this device still holds. */
  open(id, state, { isCorrection = false } = {}) {
    this.close();
    const own = (this.#own = new Unsent({ route: this.route, id, isCorrection }));
    own.catchUp(state);
    for (const other of this.#others.values()) {
      if (other.id !== id || (other.isClosed && !isCorrection)) continue;
      own.add(merge(other, flat(own.answer)).change);
      this.discard(other);
    }
    this.#showLeftovers();
    if (own.isDue) this.flush();
    return own.answer;
  }

  /** Leaves the draft. What is unsent stays on the device. */
  close() {
    if (!this.isSaved) this.#others.set(this.#own.name, this.#own);
    this.#own = null;
    this.#showLeftovers();
  }

  discard(unsent = this.#own) {
    unsent.clear();
    this.#others.delete(unsent.name);
    this.#showLeftovers();
  }

  /** A change is on the device at once, and goes to the server after a pause. */
  save(change) {
    this.#own.add(flat(change));
    this.report(say(this.isClosed ? "handedIn" : "saving"));
    this.#showLeftovers();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), PAUSE_MS);
  }

  /** Resolves once the server has answered on every change. */
  flush(onFailure) {
    const sendAll = async () => {
      while (this.#all.some((each) => each.isDue)) await (this.#behind?.answered ?? this.#inTurn(() => this.#sendOne()));
    };
    if (onFailure || !this.#flushing) this.#onFailure = onFailure;
    const fail = () => {
      this.report(say(this.#isAtRisk ? "keepOpen" : "savedOnDevice"));
      this.#onFailure?.();
    };
    this.#flushing ??= retry(sendAll, fail).finally(() => (this.#flushing = null));
    return this.#flushing;
  }

  /** Also delivers what other tabs and earlier visits have left on this device. */
  flushDevice(onFailure) {
    this.#readDevice();
    return this.flush(onFailure);
  }

  #readDevice() {
    for (const [name, other] of this.#others) if (other.isOutdated) this.#others.delete(name);
    for (const found of Unsent.stored(this.route)) {
      const isHere = [this.#own?.name, this.#behind?.name].includes(found.name) || this.#others.has(found.name);
      if (!isHere) this.#others.set(found.name, found);
    }
  }

  /** Merges in the server's `{version, draft, closed}` for the open draft. */
  catchUp(state) {
    this.#show(this.#own, this.#own.catchUp(state));
  }

  /** Asks the server for the open draft, and catches up. A failure can wait for the next write. */
  async refresh() {
    await this.flushDevice();
    const own = this.#own;
    const ask = async () => {
      // A submit that got ahead of this would look like another tab's.
      if (own === this.#lastHandedIn) return;
      const { data } = await send("GET", `${this.route}/${own.id}/draft/`);
      this.#show(own, own.catchUp(data));
    };
    if (own) await this.#inTurn(ask).catch(() => {});
  }

  /**
   * Sends a write that ends the draft, until it gets an answer. If it is stale, the page has caught up by the time
   * that this throws, and the rater must send it again. A `version` in the body goes in place of the draft's own.
   */
  async handIn(path, body, onFailure) {
    const [own, asSeen, seen] = [this.#own, this.version, this.#newsCount];
    // Nobody is asked to look again at what distressed them.
    if (body.reason === "distressing") body = { ...body, version: undefined };
    clearTimeout(this.#timer);
    const attempt = async () => {
      // A draft that was on its way may have brought news, which the rater had not seen when they pressed the button.
      const version = seen === this.#newsCount && !own.isClosed ? own.version : asSeen;
      try {
        const response = await send("PUT", path, { version, ...body });
        this.#lastHandedIn = own;
        this.discard(own);
        return response;
      } catch (error) {
        if (!isStale(error)) throw error;
        this.catchUp(error.data);
        // If the newer version is this tab's own, and only the answer to it was lost, there is nothing to look at.
        if (seen === this.#newsCount && !own.isClosed && !("version" in body) && version !== own.version) return attempt();
        if (body.reason) this.#keepNote(body.comment);
        throw error;
      }
    };
    return retry(() => this.#inTurn(attempt), onFailure).finally(() => {
      if (own.isDue) this.flush();
    });
  }

  /**
   * Leaves the draft with its rating on the device, and delivers that while the page shows the assignment `next`.
   * Resolves to the server's `data`, or to its `error` and the draft as `unsent`. Null if the device cannot keep it.
   */
  handInBehind(body, next, onFailure) {
    const unsent = this.#own;
    unsent.rating = { body: { ...body, version: unsent.version }, next, shownAt: Date.now() };
    unsent.keep();
    if (!unsent.isOnDevice) return (unsent.rating = null);
    [this.#own, this.#lastHandedIn] = [null, unsent];
    const answered = retry(() => this.#inTurn(() => unsent.sendRating()), onFailure).then((outcome) => {
      this.#behind = null;
      if (!unsent.isEmpty) this.#others.set(unsent.name, unsent);
      return { ...outcome, unsent };
    });
    this.#behind = { name: unsent.name, answered };
    return answered;
  }

  /** The note on a skip that was not taken goes into the comment, from which the next try starts. */
  #keepNote(note) {
    const change = { comment: mergedText("", note, this.answer.comment) };
    if (change.comment.trim() === this.answer.comment.trim()) return;
    this.save(change);
    this.onNews(change);
  }

  /** Requests go one at a time, so that none overtakes another. */
  #inTurn(request) {
    const result = this.#queue.then(request);
    this.#queue = result.catch(() => {});
    return result;
  }

  async #sendOne() {
    if (this.#all.some((each) => each.isOutdated)) this.#readDevice();
    const unsent = this.#all.find((each) => each.rating) ?? this.#all.find((each) => each.isDue);
    if (!unsent || this.#behind) return;
    const news = await (unsent.rating ? this.#sendFoundRating(unsent) : unsent.send());
    if (unsent === this.#own) this.sentAt = Date.now();
    if (unsent.isEmpty) this.#others.delete(unsent.name);
    if (unsent === this.#own && unsent.refusal) this.report(say("draftNotSaved", { reason: unsent.refusal.message }));
    if (unsent === this.#own && unsent.isEmpty) this.report(say("draftSaved"));
    if (unsent === this.#own && unsent.isEmpty) this.onSaved();
    this.#show(unsent, news);
  }

  async #sendFoundRating(unsent) {
    const { error } = await unsent.sendRating();
    if (error) this.onRefused(error);
    return {};
  }

  #show(unsent, news) {
    if (unsent === this.#own && !isEmpty(news)) {
      this.#newsCount += 1;
      this.onNews(nested(news));
    }
    if (unsent === this.#own && unsent.isClosed) {
      this.report(say("handedIn"));
      this.onClosed();
    }
    this.#showLeftovers();
  }

  #showLeftovers() {
    this.onLeftovers(this.leftovers);
  }

  /** Another tab has dealt with these changes, so to send them later could undo newer ones. */
  #deliveredElsewhere(name, change) {
    this.#others.delete(name);
    if (name === this.#own?.name) {
      this.#own.confirm(change);
      this.#own.keep();
    }
    this.#showLeftovers();
  }
}
