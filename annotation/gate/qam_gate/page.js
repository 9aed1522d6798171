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
    .qam-row .lsf-choice { position: relative; }
    .qam-row[data-focus] [data-key]:not(:has(input:checked))::after {
      content: attr(data-key); position: absolute; left: 0; top: 50%; transform: translateY(-50%); width: 16px;
      text-align: center; font: 700 12px monospace; color: #0072b2; pointer-events: none;
    }
    #qam-bar { flex: 1 1 0; contain: inline-size; align-self: center; min-width: 7em; padding: 0 16px; font-size: 14px; white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
    /* Its own counter knows only the pages of this visit, and these buttons are the owner's. */
    .lsf-current-task__task-count, [data-testid=dm-import-button], [data-testid=dm-export-button], .lsf-menu-header__context-item_right a { display: none !important; }`;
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
    every(10, count);
    count().catch(() => {});
    new MutationObserver(() => {
      if (!bar.isConnected) document.querySelector(".lsf-menu-header__context-item_left")?.after(bar);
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
