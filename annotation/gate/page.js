// What the gate adds to a person's page: keys for its rows, a count of what is left, and the wait for more.
(() => {
  const home = new URL(".", document.currentScript.src);
  const pagesLeft = async () => (await (await fetch(new URL("left/", home))).json()).left;
  const every = (seconds, action) => setInterval(() => action().catch(() => {}), 1000 * seconds);

  if (document.getElementById("qam-waiting")) {
    every(2, async () => (await pagesLeft()) && location.assign(home));
  }
  if (!location.pathname.includes("/data")) return;

  const KEYS = "1234567890qwertyuiop";
  document.head.appendChild(document.createElement("style")).textContent = `
    .qam-row[data-focus] { outline: 2px solid #0072b2; outline-offset: -2px; }
    .qam-row { scroll-margin: 130px 0 70px; }
    .qam-row[data-focus] [data-key]::before { content: attr(data-key); }
    .qam-row .lsf-choice { display: inline-flex; align-items: center; }
    .qam-row .lsf-choice::before { content: ""; width: 13px; font: 600 12px monospace; color: #0072b2; }
    #qam-bar { position: fixed; top: 0; left: 50%; transform: translateX(-50%); z-index: 2000; padding: 14px 0; font-size: 14px; white-space: nowrap; pointer-events: none; }
    @media (max-width: 1200px) { #qam-bar span { display: none; } }
    [aria-label="Import"], [aria-label="Export"], .lsf-menu-header__context-item_right a { display: none !important; }`;
  const bar = Object.assign(document.createElement("div"), { id: "qam-bar", innerHTML: "<b></b><span></span>" });
  const count = async () => {
    const left = await pagesLeft();
    bar.firstChild.textContent = `${left} page${left === 1 ? "" : "s"} left`;
  };

  const send = window.fetch;
  window.fetch = async (...request) => {
    const reply = await send(...request);
    if (/[?&]id=next_task/.test(reply.url) && reply.status === 404) {
      location.assign(home);
      return new Promise(() => {});
    }
    if (/next_task|annotations/.test(reply.url)) count().catch(() => {});
    return reply;
  };

  const rows = () => [...document.querySelectorAll(".qam-row:has(input)")];
  const focused = () => document.querySelector(".qam-row[data-focus]:has(input)");
  const options = (row) => [...row.querySelectorAll(".lsf-choice:not(:has(.qam-former))")];
  const focus = (row) => {
    for (const other of document.querySelectorAll("[data-focus]")) delete other.dataset.focus;
    row.dataset.focus = "";
    options(row).forEach((option, n) => (option.dataset.key = KEYS[n] ?? ""));
    row.scrollIntoView({ block: "nearest" });
  };

  addEventListener("DOMContentLoaded", () => {
    document.body.append(bar);
    every(10, count);
    count().catch(() => {});
    new MutationObserver(() => {
      const [first] = rows();
      if (first && !focused()) focus(first);
      const hint = `${first ? " · ↑ ↓ move · 1, 2 … mark" : ""}${document.querySelector(".qam-answering") ? " · N note · Ctrl+Enter submit" : ""}`;
      if (bar.lastChild.textContent !== hint) bar.lastChild.textContent = hint;
    }).observe(document.body, { childList: true, subtree: true });
  });
  addEventListener("click", (event) => {
    const row = event.target.closest?.(".qam-row:has(input)");
    if (row) focus(row);
  });

  const act = (event) => {
    const key = event.key.toLowerCase(), row = focused(), note = document.querySelector("textarea[name=note]");
    if (event.target.matches?.("textarea, select, [contenteditable], input:not([type=checkbox], [type=radio])")) {
      return key === "escape" && event.target === note ? () => note.blur() : null;
    }
    const step = { arrowdown: 1, j: 1, arrowup: -1, k: -1 }[key];
    if (row && step) return () => focus(rows()[rows().indexOf(row) + step] ?? row);
    const option = row && key.length === 1 && options(row)[KEYS.indexOf(key)];
    if (option) return () => event.repeat || option.querySelector("input").click();
    return key === "n" && note ? () => note.focus() : null;
  };
  addEventListener("keydown", (event) => {
    const action = !(event.ctrlKey || event.metaKey || event.altKey) && act(event);
    if (!action) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    action();
  }, true);
})();
