const list = document.getElementById("texts");
const texts = [...list.children].map((element) => ({ element, counts: JSON.parse(element.dataset.counts) }));
const openAll = document.getElementById("open-all");
const hiding = document.head.appendChild(document.createElement("style"));
let chosen = "all";

function show(name) {
  chosen = name;
  const all = name === "all";
  const count = (text) => (all ? 1 : text.counts[name] || 0);
  const shown = texts.filter(count).sort((a, b) => count(b) - count(a));
  hiding.textContent = all ? "" : `
    .text tbody:not([data-in~="${name}"], :target) { display: none; }
    .text tr[data-in]:not([data-in~="${name}"]) > td:not(.sentence) { opacity: 0.4; }`;
  for (const text of texts) text.element.hidden = !count(text);
  list.prepend(...shown.map((text) => text.element));
  for (const text of shown.slice(0, all ? 1 : 10)) text.element.open = true;
  for (const button of document.querySelectorAll("button[data-show]")) {
    button.setAttribute("aria-pressed", button.dataset.show === name);
  }
  document.getElementById("shown").textContent = `${shown.length} of ${texts.length} shown`;
}

// Each entry of the history keeps its filter, so that Back undoes a choice. A plain link's new entry has none yet.
function followHistory() {
  if (!history.state) history.replaceState(chosen, "");
  else if (history.state !== chosen) show(history.state);
}
addEventListener("popstate", followHistory);
followHistory();

for (const control of document.querySelectorAll("[data-show]")) {
  control.addEventListener("click", (event) => {
    event.preventDefault();
    history.pushState(control.dataset.show, "", "#documents");
    show(control.dataset.show);
    document.getElementById("documents").scrollIntoView();
    document.querySelector("button[aria-pressed=true]").focus({ preventScroll: true });
  });
}
openAll.addEventListener("click", () => {
  const open = openAll.textContent === "Open all";
  for (const text of texts) text.element.open = open;
  openAll.textContent = open ? "Close all" : "Open all";
});

const filters = document.querySelector(".filters");
new ResizeObserver(() => list.style.setProperty("--filters", `${filters.offsetHeight}px`)).observe(filters);
