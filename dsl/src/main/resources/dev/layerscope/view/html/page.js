/** Starts the page. It is joined to page-plots.js and page-table.js, and comes after them. */
const byId = (id) => document.getElementById(id);

async function unpack(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

/** Calls `action` with the element around a click, or around a press of Enter or Space. */
function onChoice(owner, selector, action) {
  const choose = (event) => {
    const chosen = event.target.closest(selector);
    if (chosen && (event.type === "click" || event.key === "Enter" || event.key === " ")) {
      event.preventDefault();
      action(chosen);
    }
  };
  owner.addEventListener("click", choose);
  owner.addEventListener("keydown", choose);
}

function addCopyButtons(owner) {
  for (const recipe of owner.querySelectorAll(".recipe")) {
    const button = Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" });
    button.onclick = async () => {
      getSelection().selectAllChildren(recipe);
      try {
        await navigator.clipboard.writeText(recipe.textContent);
        button.textContent = "Copied";
      } catch {
        button.textContent = "Press Ctrl+C"; // Browsers keep the clipboard from pages sent over plain HTTP.
      }
    };
    recipe.before(button);
  }
}

function showLayer(views, position) {
  for (const row of rows) row.classList.toggle("chosen", row.dataset.layer === String(position));
  const view = views[position];
  byId("layer-card").innerHTML = view?.card ?? "<p>This page has views of the worst layers only. A bundle has all.</p>";
  addCopyButtons(byId("layer-card"));
  return draw("layer-plot", view?.plot && JSON.parse(view.plot));
}

function setUpGraph(graphs, openLayer) {
  const picture = byId("graph-picture");
  const path = ["whole"];
  const show = () => {
    picture.innerHTML = graphs[path.at(-1)];
    byId("graph-back").hidden = path.length === 1;
    // Shrunk further, its text could not be read. The picture scrolls instead, and starts where most of its boxes are.
    const svg = picture.querySelector("svg");
    svg.style.minWidth = `${0.8 * svg.viewBox.baseVal.width}px`;
    const lefts = [...picture.querySelectorAll("[data-fold]")].map((box) => box.getBoundingClientRect().left);
    picture.scrollLeft += lefts.sort((a, b) => a - b)[lefts.length >> 1] - 30;
  };
  // A new picture replaces the box that had the keyboard's focus, so another box gets it.
  const moveTo = (fold) => {
    show();
    const box = picture.querySelector(`[data-fold="${fold}"]`) ?? picture.querySelector("[data-fold]");
    byId("graph").scrollIntoView();
    box.focus();
  };
  show();
  byId("graph-back").onclick = () => moveTo(path.pop());
  onChoice(picture, "[data-layer]", ({ dataset }) => {
    if (dataset.fold in graphs) {
      path.push(dataset.fold);
      moveTo(dataset.fold);
    } else {
      openLayer(dataset.layer);
    }
  });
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
addCopyButtons(document);
byId("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
};
start();
