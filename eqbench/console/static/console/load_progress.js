// Shows how far the server has come with the files, while the page waits for the answer to its form.

const PAUSE_MS = 700;
const box = document.getElementById("load-progress");
const [form, text, bar] = [box.closest("form"), box.querySelector("p"), box.querySelector("progress")];
let timer;

function show(step) {
  if (text.textContent !== step.text) text.textContent = step.text;
  bar.hidden = typeof step.share !== "number";
  bar.value = step.share ?? 0;
}

async function latestStep() {
  const batch = form.elements.batch?.value;
  if (!batch) return {};
  const response = await fetch(`${box.dataset.address}?${new URLSearchParams({ batch })}`);
  return response.json();
}

function follow() {
  const own = (timer = setTimeout(async () => {
    if (box.hidden) {
      box.hidden = false;
      box.scrollIntoView({ block: "nearest" });
    }
    const step = await latestStep().catch(() => ({}));
    if (step.text) show(step);
    if (timer === own) follow();
  }, PAUSE_MS));
}

function stop() {
  clearTimeout(timer);
  [timer, box.hidden] = [undefined, true];
}

// This comes after forms.js, which may hold the form back.
window.addEventListener("submit", (event) => {
  if (event.target !== form || event.defaultPrevented) return;
  stop();
  if (event.submitter?.value === "cancel") return;
  const hasFiles = [...form.querySelectorAll("input[type=file]")].some((input) => input.files.length);
  show({ text: hasFiles ? "Sending and reading the files…" : "Reading the files…" });
  follow();
});
// The browser may bring the page back as it was left.
window.addEventListener("pageshow", (event) => event.persisted && stop());
