// Tracks the questions' answers, and which one the keyboard is on.

import { scrollPageTo } from "./scrolling.js";

const NOT_APPLICABLE = "n/a";
// Long enough to fix a slip of the finger before the next question slides under it.
const MISTAP_MS = 650;
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

class Question {
  constructor(element) {
    this.element = element;
    this.key = element.dataset.key;
    this.isScale = element.dataset.kind === "scale";
    this.radios = [...element.querySelectorAll('[name^="score:"]')];
    this.typed = element.querySelector("[type=number]");
  }

  get value() {
    const text = this.radios.find((radio) => radio.checked)?.value ?? (this.typed?.validity.valid ? this.typed.value : "");
    if (text === "") return undefined;
    return this.isScale && text !== NOT_APPLICABLE ? Number(text) : text;
  }

  set value(value) {
    for (const radio of this.radios) radio.checked = value !== undefined && radio.value === String(value);
    if (this.typed) this.typed.value = typeof value === "number" ? value : "";
  }

  get isAnswered() {
    return this.value !== undefined;
  }

  /** Clears whatever the input that was just used rules out. */
  clearOthers(input) {
    if (input === this.typed) for (const radio of this.radios) radio.checked = false;
    else if (this.typed) this.typed.value = "";
  }

  /** Returns the keys for each button: a scale's own numbers, or a choice's place in the list. */
  get shortcuts() {
    const name = (radio, index) => (radio.value === NOT_APPLICABLE ? "n" : this.isScale ? radio.value : `${index + 1}`);
    return new Map(this.radios.map((radio, index) => [radio.dataset.keys ?? name(radio, index), radio]));
  }

  get input() {
    return this.typed ?? this.radios.find((radio) => radio.checked) ?? this.radios[0];
  }

  refresh() {
    const { value } = this;
    if (this.isAnswered) this.element.classList.remove("missing");
    for (const anchor of this.element.querySelectorAll(".anchors div")) {
      anchor.classList.toggle("chosen", anchor.dataset.value === String(this.radios[0]?.dataset.keys ? Math.abs(value) : value));
    }
  }
}

/** Its value is text such as "proud:3; upset:5". The radios are "none of these" and "not applicable". */
class TagsQuestion extends Question {
  boxes = [...this.element.querySelectorAll("[type=checkbox]")];
  rows = new Map([...this.element.querySelectorAll(".intensity")].map((row) => [row.dataset.tag, row]));

  get #chosen() {
    const intensity = (tag) => this.rows.get(tag)?.querySelector(":checked")?.value;
    return this.boxes.filter((box) => box.checked).map(({ value }) => [value, intensity(value)].filter(Boolean));
  }

  get value() {
    return this.#chosen.map((entry) => entry.join(":")).join("; ") || super.value;
  }

  set value(value) {
    super.value = value;
    const given = new Map((value ?? "").split("; ").map((entry) => entry.split(":")));
    for (const box of this.boxes) box.checked = given.has(box.value);
    for (const [tag, row] of this.rows) {
      for (const radio of row.querySelectorAll("input")) radio.checked = radio.value === given.get(tag);
    }
  }

  get isAnswered() {
    return super.isAnswered && (!this.rows.size || this.#chosen.every((entry) => entry.length === 2));
  }

  get input() {
    return this.element.querySelector(".intensity:not([hidden], :has(:checked)) input") ?? this.boxes[0];
  }

  clearOthers(input) {
    for (const other of this.radios.includes(input) ? this.boxes : this.radios) other.checked = false;
  }

  refresh() {
    super.refresh();
    for (const box of this.boxes) this.rows.get(box.value)?.toggleAttribute("hidden", !box.checked);
  }
}

export class Questions {
  all = [];
  #pause = null;
  // The first field that the latest changes from elsewhere touched.
  #updated = null;

  constructor(pane, comment, onChange) {
    Object.assign(this, { pane, comment, onChange });
    comment.addEventListener("input", () => onChange({ comment: this.answer.comment }));
    pane.addEventListener("wheel", ({ target }) => target.type === "number" && target.blur(), { passive: true });
    pane.addEventListener("pointerdown", () => this.#holdStill());
  }

  /** Items differ in their dimensions and language, so each brings its own questions. */
  set form(html) {
    this.pane.querySelector("#form").innerHTML = html;
    this.all = [...this.pane.querySelectorAll(".question")].map(
      (element) => new (element.dataset.kind === "tags" ? TagsQuestion : Question)(element),
    );
    for (const question of this.all) {
      question.element.addEventListener("input", (event) => this.#answered(question, event.target));
      question.element.addEventListener("focusin", () => this.#mark(question));
      question.element.addEventListener("click", (event) => {
        // Or the examples would slide away just as they open.
        if (event.target.closest("summary")) this.#stay();
        // A tap, as opposed to the click that an arrow key makes. A later change of mind stays where it is.
        if (!event.detail || !question.radios.includes(event.target)) return;
        const isMovingOn = this.#pause && this.active === question;
        this.#stay();
        if (question.wasAnswered && !isMovingOn) return;
        this.#advanceSoon(question);
      });
    }
  }

  get answer() {
    const given = this.all.filter((question) => question.value !== undefined);
    return {
      scores: Object.fromEntries(given.map((question) => [question.key, question.value])),
      comment: this.comment.value.toWellFormed?.() ?? this.comment.value,
    };
  }

  set answer({ scores, comment }) {
    this.#stay();
    for (const question of this.all) {
      question.value = Object.hasOwn(scores, question.key) ? scores[question.key] : undefined;
      question.wasAnswered = question.value !== undefined;
      question.element.classList.remove("missing");
      question.refresh();
    }
    this.comment.value = comment;
    this.#mark(this.unanswered[0] ?? this.all[0]);
    this.#scrollTo(0, "instant");
    this.reveal("instant");
  }

  /** Shows changes from elsewhere, and leaves the rater where they are. */
  update({ scores, comment }) {
    const changed = this.all.filter(({ key }) => Object.hasOwn(scores, key));
    this.#updated = changed[0]?.element ?? this.comment;
    for (const question of changed) {
      question.value = scores[question.key] ?? undefined;
      question.refresh();
    }
    if (comment === undefined) return;
    const fromEnd = this.comment.value.length - this.comment.selectionEnd;
    this.comment.value = comment;
    this.comment.selectionStart = this.comment.selectionEnd = Math.max(0, comment.length - fromEnd);
  }

  revealUpdate() {
    this.#updated?.scrollIntoView({ block: "nearest" });
  }

  get unanswered() {
    return this.all.filter((question) => !question.isAnswered);
  }

  choose(question, radio) {
    radio.checked = true;
    this.#answered(question, radio);
  }

  /** Focus follows only if it is here already. Left in the conversation, it lets the arrow keys scroll. */
  get #hasFocus() {
    return this.pane.contains(document.activeElement);
  }

  /** Moves on, or back to a question that was passed over. After the last none is marked, so that a spare key changes nothing. */
  advance({ focus = this.#hasFocus, from = this.active, toUnanswered = true } = {}) {
    this.#stay();
    const later = this.all.slice(this.all.indexOf(from) + 1).find((question) => !toUnanswered || !question.isAnswered);
    const next = later ?? this.unanswered.find((question) => question !== from);
    if (next) return this.#goTo(next, focus);
    this.#mark(undefined);
    this.#scrollTo(this.pane.scrollHeight);
  }

  back() {
    this.#goTo(this.all.at(this.active ? Math.max(0, this.all.indexOf(this.active) - 1) : -1), this.#hasFocus);
  }

  highlightMissing() {
    for (const question of this.unanswered) question.element.classList.add("missing");
    this.#goTo(this.unanswered[0], true);
  }

  /** Brings the active question to the top, unless all of it shows already. */
  reveal(behavior) {
    if (!this.active) return;
    const { offsetTop, offsetHeight } = this.active.element;
    const { scrollTop, clientHeight } = this.pane;
    if (offsetTop < scrollTop || offsetTop + offsetHeight > scrollTop + clientHeight) this.#scrollTo(offsetTop, behavior);
  }

  #answered(question, input) {
    question.clearOthers(input);
    question.wasAnswered = true;
    question.refresh();
    this.onChange({ scores: { [question.key]: question.value ?? null } });
  }

  #advanceSoon(from) {
    this.#stay();
    this.#pause = { from, timer: setTimeout(() => this.advance({ focus: false, from }), MISTAP_MS) };
  }

  /** A tap lands on what is there when the finger lifts, so nothing may slide while it is down. */
  #holdStill() {
    this.#scrollTo(this.pane.scrollTop, "instant");
    if (this.#pause) this.#advanceSoon(this.#pause.from);
  }

  #stay() {
    clearTimeout(this.#pause?.timer);
    this.#pause = null;
  }

  #goTo(question, focus) {
    this.#mark(question);
    if (focus) question.input.focus({ preventScroll: true });
    this.reveal();
    scrollPageTo(question.element);
  }

  #mark(active) {
    this.active = active;
    for (const question of this.all) question.element.classList.toggle("active", question === active);
  }

  #scrollTo(top, behavior = reducedMotion.matches ? "instant" : "smooth") {
    this.pane.scrollTo({ top, behavior });
  }
}
