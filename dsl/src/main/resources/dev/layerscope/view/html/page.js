"use strict";

const byId = (id) => document.getElementById(id);
const table = byId("layer-table");
const rows = [...table.tBodies[0].rows];

async function unpack(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

/** Calls `action` with the element around a click, or around a press of Enter. */
function onChoice(owner, selector, action) {
  const choose = (event) => {
    const chosen = event.target.closest(selector);
    if (chosen && (event.type === "click" || event.key === "Enter")) action(chosen);
  };
  owner.addEventListener("click", choose);
  owner.addEventListener("keydown", choose);
}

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
  keyed.forEach(({ row }) => table.tBodies[0].append(row));
}

function draw(id, { data, layout }) {
  return Plotly.react(id, data, layout, { responsive: true, displaylogo: false });
}

function showLayer(views, position) {
  rows.forEach((row) => row.classList.toggle("chosen", row.dataset.layer === String(position)));
  const view = views[position];
  byId("layer-card").innerHTML = view?.card ?? "<p>This page has views of the worst layers only. A bundle has all.</p>";
  Plotly.purge("layer-plot");
  return view?.plot && draw("layer-plot", JSON.parse(view.plot));
}

function setUpGraph(graphs, openLayer) {
  const path = ["whole"];
  const show = () => {
    byId("graph-picture").innerHTML = graphs[path.at(-1)];
    byId("graph-back").hidden = path.length === 1;
    byId("graph").scrollIntoView();
  };
  byId("graph-picture").innerHTML = graphs.whole;
  byId("graph-back").onclick = () => show(path.pop());
  onChoice(byId("graph-picture"), "[data-layer]", ({ dataset }) =>
    dataset.fold in graphs ? show(path.push(dataset.fold)) : openLayer(dataset.layer),
  );
}

async function start() {
  const [plotly, text] = await Promise.all([unpack("plotly"), unpack("data")]);
  document.head.append(Object.assign(document.createElement("script"), { textContent: plotly }));
  const { figures, layers, first, graphs } = JSON.parse(text);
  const openLayer = (position) => {
    showLayer(layers, position);
    byId("one-layer").scrollIntoView();
  };
  onChoice(table.tBodies[0], "tr", (row) => openLayer(row.dataset.layer));
  if (graphs.whole) setUpGraph(graphs, openLayer);
  await Promise.all([...Object.entries(figures).map(([id, figure]) => draw(id, figure)), showLayer(layers, first)]);
  document.body.dataset.ready = "true";
}

onChoice(table.tHead, "th", sortBy);
byId("every-column").onchange = ({ target }) => table.classList.toggle("every-column", target.checked);
byId("filter").oninput = ({ target }) => {
  const wanted = target.value.toLowerCase();
  rows.forEach((row) => (row.hidden = !row.textContent.toLowerCase().includes(wanted)));
};
byId("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
};
start();
