/** The page's plots. Java lays them out for a wide page, and this adapts them to a narrow one. */
const NARROW_PX = 700;
const LETTER_PX = 7;
const TICK_GAP_PX = 17;
const PANEL_PX = 200;
const PANEL_GAP_PX = 110;
const LEGEND_ROW_PX = 20;

const drawn = new Map();

/** Breaks a text into lines of about `letters` letters. */
function wrap(text, letters) {
  return text.replace(new RegExp(`(?=.{${letters + 1}})(.{1,${letters}}) `, "g"), "$1<br>");
}

/** Keeps the end of a long label. An escaped character counts as one. */
function tail(label, letters) {
  const parts = label.match(/&#\d+;|./gu) ?? [];
  return parts.length > letters ? `…${parts.slice(1 - letters).join("")}` : label;
}

/** Leaves out each label of a horizontal axis that would touch the one before it. */
function thinTicks(axis, width) {
  const gap = (TICK_GAP_PX * (axis.range[1] - axis.range[0])) / width;
  const kept = [];
  axis.tickvals.forEach((value, index) => {
    if (kept.length === 0 || value - axis.tickvals[kept.at(-1)] >= gap) kept.push(index);
  });
  axis.tickvals = kept.map((index) => axis.tickvals[index]);
  axis.ticktext = kept.map((index) => axis.ticktext[index]);
  axis.tickangle = -65;
}

/** Puts panels that stand side by side under one another. */
function stack(layout, panels) {
  const height = panels.length * (PANEL_PX + PANEL_GAP_PX) - PANEL_GAP_PX;
  layout.height = height + 130;
  panels.forEach(({ up }, index) => {
    const top = height - index * (PANEL_PX + PANEL_GAP_PX);
    up.domain = [(top - PANEL_PX) / height, top / height];
  });
}

function narrowed({ data, layout }, width) {
  const letters = Math.floor((width - 70) / LETTER_PX);
  const panels = Object.keys(layout)
    .filter((key) => key.startsWith("xaxis"))
    .map((key) => ({ across: layout[key], up: layout[`y${key.slice(1)}`] }));
  if (panels.some(({ across }) => across.domain[1] < 1)) stack(layout, panels);
  for (const { across, up } of panels) {
    across.domain = [0, 1];
    across.title.text = wrap(across.title.text, letters);
    if (across.ticktext) thinTicks(across, width - 70);
    if (up.ticktext) up.ticktext = up.ticktext.map((label) => tail(label, Math.floor(letters / 2)));
  }
  for (const note of layout.annotations ?? []) note.text = wrap(note.text, letters);
  layout.title.text = wrap(layout.title.text, Math.floor(0.9 * letters));
  layout.title = { ...layout.title, font: { size: 13 }, y: 1, yanchor: "top", pad: { t: 36 } };
  layout.margin = { ...layout.margin, l: 44, r: 4, t: 120 };
  layout.height += 60 + LEGEND_ROW_PX * data.filter((trace) => trace.showlegend).length;
  return layout;
}

/** Draws a figure into the element with this id, or empties it if there is no figure. */
function draw(id, figure) {
  const element = document.getElementById(id);
  Plotly.purge(element);
  drawn.delete(id);
  if (!figure) return undefined;
  const width = element.clientWidth;
  drawn.set(id, { figure, width });
  const copy = structuredClone(figure);
  const layout = width < NARROW_PX ? narrowed(copy, width) : copy.layout;
  return Plotly.newPlot(element, copy.data, { ...layout, width }, { displaylogo: false });
}

addEventListener("resize", () => {
  for (const [id, { figure, width }] of [...drawn]) {
    if (document.getElementById(id).clientWidth !== width) draw(id, figure);
  }
});
