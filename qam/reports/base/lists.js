for (const filters of document.querySelectorAll(".filters:has(+ .list)")) {
  const rows = [...filters.nextElementSibling.tBodies[0].rows];
  const narrow = () => {
    const words = filters.querySelector("input").value.toLowerCase().split(/\s+/);
    const chosen = [...filters.querySelectorAll("select")].map((menu) => menu.value).filter(Boolean);
    for (const row of rows) {
      const [keys, text] = [row.dataset.in.split(" "), row.textContent.toLowerCase()];
      row.hidden = !(chosen.every((key) => keys.includes(key)) && words.every((word) => text.includes(word)));
    }
    filters.querySelector("[role=status]").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length} shown`;
  };
  filters.addEventListener("input", narrow);
  addEventListener("pageshow", narrow); // After Back, the browser has filled in the controls.
}
