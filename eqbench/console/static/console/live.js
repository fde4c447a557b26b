// Keeps the parts of a page that are marked data-live up to date. It changes only the nodes that differ, so the focus,
// ticks, typed text and a selection stay where they are.

const PAUSE_MS = 4000;
const TIMEOUT_MS = 60_000;
// A page that is not in English brings its own words.
const { stale } = document.querySelector("script[data-stale]")?.dataset ?? {};
const FAILED = stale ?? "The server does not answer, so this page may be out of date. It keeps trying.";
const SIGNED_OUT = stale ?? "You are signed out, so this page is out of date. Reload it to sign in again.";
const notice = Object.assign(document.createElement("p"), { className: "banner problem stale", role: "alert" });

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const isBlank = (node) => node.data?.trim() === "";

// Cancel must never turn into Resume under the focus, and a tick must never pass to another row.
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const named = node.matches("li:not([id]), tr:not([id])") ? (node.querySelector("[name], a") ?? node) : node;
  const value = named.matches("button, [type=checkbox], [type=radio]") ? named.value : "";
  return [node.nodeName, named.id, named.name, named.href, value].join(" ");
}

function updateText(old, text) {
  let [start, end] = [0, 0];
  const most = Math.min(old.length, text.length);
  while (start < most && old.data[start] === text[start]) start++;
  while (start + end < most && old.data.at(-1 - end) === text.at(-1 - end)) end++;
  old.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}

function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) return updateText(old, fresh.data);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name) || (name === "tabindex" && value === null)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const [unused, wanted] = [new Set(old.childNodes), [...fresh.childNodes]];
  const take = (next, fits) => !isBlank(next) && [...unused].find((node) => fits(node) && unused.delete(node));
  const kept = wanted
    .map((next) => take(next, (node) => node.isEqualNode(next)))
    .map((same, at) => same || take(wanted[at], (node) => !isBlank(node) && keyOf(node) === keyOf(wanted[at])));
  for (const node of unused) node.remove();
  wanted.forEach((next, at) => {
    const node = kept[at] || next;
    update(node, next);
    if (old.childNodes[at] !== node) old.insertBefore(node, old.childNodes[at] ?? null);
  });
}

function show(page) {
  const around = [];
  for (let element = document.activeElement; element; element = element.parentElement) around.push(element);
  for (const part of document.querySelectorAll("[data-live]")) update(part, page.getElementById(part.id) ?? part);
  if (document.activeElement === around[0]) return;
  // What had the focus was moved, or is gone. Then what held it takes the focus, and that is never a button.
  const heir = around.find((element) => element.isConnected);
  if (heir.tabIndex < 0) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
}

async function refresh() {
  // The server leaves out a large part that this page already has.
  const version = document.querySelector("[data-live][data-version]")?.dataset.version || "1";
  const response = await fetch(location.href, { headers: { Live: version }, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok || !page.querySelector("[data-live]")) return response.redirected ? SIGNED_OUT : FAILED;
  // A button that moved while it was pressed would miss its click.
  for (let waited = 0; waited < PAUSE_MS && document.querySelector("main :active"); waited += 100) await sleep(100);
  show(page);
  return "";
}

for (let took = 0; ; ) {
  // A page that is slow to make is asked for less often, so that raters do not wait behind it.
  await sleep(Math.min(Math.max(PAUSE_MS, 10 * took), TIMEOUT_MS));
  if (document.hidden) continue;
  const started = Date.now();
  const problem = await refresh().catch(() => FAILED);
  took = problem ? 0 : Date.now() - started;
  if (notice.textContent !== problem) notice.textContent = problem;
  if (!problem) notice.remove();
  else if (!notice.isConnected) document.querySelector("main").append(notice);
}
