/** Sorts and filters the page's table of layers. */
const table = document.getElementById("layer-table");
const rows = [...table.tBodies[0].rows];
const filter = document.getElementById("filter");
const everyColumn = document.getElementById("every-column");

/** NaN sorts as the worst of numbers. */
function sortKey(cell) {
  const text = cell.textContent;
  if (cell.style.textAlign === "left") return text;
  return { inf: Number.MAX_VALUE, "-inf": -Number.MAX_VALUE, NaN: -Number.MAX_VALUE }[text] ?? Number(text);
}

/** Empty cells stay at the end, either way. */
function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const names = new Intl.Collator("en", { numeric: true });
  const keyed = rows.map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, empty: cell.textContent === "", key: sortKey(cell) };
  });
  const order = (a, b) => (typeof a === "string" ? names.compare(a, b) : a - b);
  keyed.sort((a, b) => a.empty - b.empty || (a.empty ? 0 : sign * order(a.key, b.key)));
  for (const { row } of keyed) table.tBodies[0].append(row);
}

/** Shows the rows in whose visible cells every word of the filter occurs. */
function applyFilter() {
  table.classList.toggle("every-column", everyColumn.checked);
  const words = filter.value.toLowerCase().match(/\S+/g) ?? [];
  const visible = [...table.tHead.rows[0].cells]
    .filter((heading) => everyColumn.checked || !heading.classList.contains("more"))
    .map((heading) => heading.cellIndex);
  const textOf = (row) => visible.map((index) => row.cells[index].textContent.toLowerCase());
  for (const row of rows) {
    row.hidden = !words.every((word) => textOf(row).some((cell) => cell.includes(word)));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("row-count").textContent = `${shown} of ${rows.length} shown`;
}

filter.addEventListener("input", applyFilter);
everyColumn.addEventListener("change", applyFilter);
// After Back or a reload, the browser refills both controls, and sends no event for them.
addEventListener("pageshow", () => setTimeout(applyFilter));
