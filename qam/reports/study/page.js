// A list is filled when it is opened, a few rows at a time, so that the page stays light.
const quoted = JSON.parse(document.getElementById("quoted").textContent);
const ROWS_AT_ONCE = 50;

function added(parent, tag, text, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className, dir: "auto" }));
}

function showMore(list, { all, rows }, start) {
  for (const [id, passage, evidence] of rows.slice(start, start + ROWS_AT_ONCE)) {
    const row = added(list, "li", `${passage} `);
    added(row, "bdi", id, "quiet");
    if (evidence) added(row, "small", `Its evidence: ${evidence}`);
  }
  if (start + ROWS_AT_ONCE < rows.length) {
    const row = added(list, "li", "");
    added(row, "button", `Show more of the ${all.toLocaleString("en")}`).onclick = () => {
      showMore(list, { all, rows }, start + ROWS_AT_ONCE);
      Object.assign(row.nextSibling, { tabIndex: -1 }).focus();
      row.remove();
    };
  } else if (all > rows.length || !all) {
    added(list, "li", all ? `And ${(all - rows.length).toLocaleString("en")} more, which matches.csv lists.` : "None.", "quiet");
  }
}

for (const point of document.querySelectorAll("[data-list]")) {
  const fill = () => showMore(added(point, "ul", ""), quoted[point.dataset.list] ?? { all: 0, rows: [] }, 0);
  point.addEventListener("toggle", fill, { once: true });
}
