"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const canvas = byId("canvas");
const view = { x: 0, y: 0, scale: 1 };
// With more nodes than this, only those on the screen are drawn, and then as plain outlines.
const MOST_BOXES = 500;
const MARGIN = 24;
const READABLE_SCALE = 0.6;

// Nodes come in drawing order: each before those below it and to its right.
const nodes = data.nodes.map((values) =>
  Object.fromEntries(data.fields.map((field, at) => [field, values[at]])),
);
const index = new Map(nodes.map((node) => [node.node, node]));
for (const node of nodes) {
  Object.assign(node, { up: index.get(node.parent), children: [], below: 0, lit: false });
  node.open = node.depth < data.openDepth;
  node.fullX = node.x;
  node.up?.children.push(node);
}
for (const node of [...nodes].reverse()) {
  if (node.up) node.up.below += node.below + 1;
}
const leftToRight = [...nodes].sort((a, b) => a.fullX - b.fullX);
let shown = [];

// Nodes come with their places in the whole tree. This closes the space that folded ones leave:
// each node moves left, but keeps its order and stays clear of its neighbour on the same level.
function closeGaps() {
  const rightEdges = [];
  let last = null;
  for (const node of leftToRight.filter((node) => node.shown)) {
    const step = last && Math.min(node.fullX - last.fullX, (last.width + node.width) / 4);
    const clear = (rightEdges[node.depth] ?? -Infinity) + data.gap + node.width / 2;
    node.x = shown.length === nodes.length || !last ? node.fullX : Math.max(last.x + step, clear);
    rightEdges[node.depth] = node.x + node.width / 2;
    last = node;
  }
}

function applyFolds() {
  shown = nodes.filter((node) => (node.shown = !node.up || (node.up.shown && node.up.open)));
  closeGaps();
  const counts = [shown, nodes].map((list) => list.length.toLocaleString("en"));
  byId("status").textContent = `${counts.join(" of ")} nodes. Click to fold, scroll to zoom.`;
}

function curve(node) {
  const top = node.up.y + node.up.height;
  const bottom = node.y - node.caption_height;
  const [from, to] = [node.up.x, node.x];
  return `M${from} ${top}C${from} ${bottom - data.bend} ${to} ${top + data.bend} ${to} ${bottom}`;
}

function edge(node) {
  return `<path class="edge${node.lit ? " lit" : ""}" d="${curve(node)}"
    stroke="${node.edge_colour}" stroke-width="${node.edge_width}"/>`;
}

function nodeBox(node) {
  const isInner = node.children.length > 0;
  const classes = `node${node.lit ? " lit" : ""}${isInner && !node.open ? " folded" : ""}`;
  const sign = node.open ? "−" : `+${node.below}`;
  const width = 10 + 6 * sign.length;
  const toggle = `<g class="toggle" transform="translate(0 ${node.height + 3})">
    <rect x="${-width / 2}" y="-6" width="${width}" height="13" rx="6.5"/><text y="4">${sign}</text></g>`;
  const role = isInner ? `role="button" tabindex="0" aria-expanded="${node.open}"` : "";
  return `<g class="${classes}" data-node="${node.node}" ${role}
    transform="translate(${node.x} ${node.y})">${node.markup}${isInner ? toggle : ""}</g>`;
}

// Far out, one path for each colour stands for all the nodes of that colour.
function sketch(visible) {
  const paths = new Map();
  for (const node of visible) {
    const colour = node.lit ? "#1f2933" : node.edge_colour;
    const box = `M${node.x - node.width / 2} ${node.y}h${node.width}v${node.height}h${-node.width}z`;
    paths.set(colour, (paths.get(colour) ?? "") + box + (node.up ? curve(node) : ""));
  }
  const style = 'fill="none" vector-effect="non-scaling-stroke"';
  return [...paths].map(([colour, d]) => `<path d="${d}" stroke="${colour}" ${style}/>`).join("");
}

function isOnScreen(node, width, height) {
  const from = node.up ?? node;
  const left = (Math.min(node.x, from.x) - node.width) * view.scale + view.x;
  const right = (Math.max(node.x, from.x) + node.width) * view.scale + view.x;
  const [top, bottom] = [from.y, node.y + node.height].map((y) => y * view.scale + view.y);
  return right > 0 && left < width && bottom > 0 && top < height;
}

function paint() {
  const { width, height } = canvas.getBoundingClientRect();
  const isLarge = shown.length > MOST_BOXES;
  const visible = isLarge ? shown.filter((node) => isOnScreen(node, width, height)) : shown;
  const edges = visible.filter((node) => node.up).sort((a, b) => a.lit - b.lit);
  byId("view").innerHTML =
    visible.length > MOST_BOXES && view.scale < 0.25
      ? sketch(visible)
      : edges.map(edge).join("") + visible.map(nodeBox).join("");
  place();
}

function place() {
  byId("view").setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
}

let repaint = 0;
function moved() {
  place();
  cancelAnimationFrame(repaint);
  if (shown.length > MOST_BOXES) repaint = requestAnimationFrame(paint);
}

// Show some nodes whole, or if that would be smaller than `leastScale`, show the first of them.
function fit(wanted, leastScale = 0) {
  const { width, height } = canvas.getBoundingClientRect();
  let [left, right, bottom] = [Infinity, -Infinity, 0];
  for (const node of wanted) {
    left = Math.min(left, node.x - node.width / 2);
    right = Math.max(right, node.x + node.width / 2);
    bottom = Math.max(bottom, node.y + node.height);
  }
  const across = (width - 2 * MARGIN) / (right - left);
  view.scale = Math.max(leastScale, 1e-6, Math.min(1.2, across, (height - 2 * MARGIN) / bottom));
  view.x = width / 2 - view.scale * (view.scale > across ? wanted[0].x : (left + right) / 2);
  view.y = MARGIN;
  paint();
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const scale = Math.min(4, Math.max(1e-6, view.scale * factor));
  view.x = x - ((x - view.x) * scale) / view.scale;
  view.y = y - ((y - view.y) * scale) / view.scale;
  view.scale = scale;
  moved();
}

function toggle(target) {
  const node = index.get(Number(target.closest(".node")?.dataset.node));
  if (!node?.children.length) return null;
  const before = node.x;
  node.open = !node.open;
  applyFolds();
  view.x += (before - node.x) * view.scale; // The node stays under the pointer.
  paint();
  return node;
}

function openAll(isOpen) {
  for (const node of nodes) node.open = isOpen || !node.up;
  applyFolds();
  fit(shown, READABLE_SCALE);
}

function light(row) {
  const [ends, reasons] = data.rows[row] ?? [[], ""];
  for (const node of nodes) node.lit = false;
  for (const end of ends) {
    for (let node = index.get(end); node && !node.lit; node = node.up) {
      node.lit = true;
      if (node.up) node.up.open = true;
    }
  }
  byId("reasons").textContent = reasons;
  canvas.classList.toggle("has-path", ends.length > 0);
  applyFolds();
  const isSmall = !ends.length || shown.length < 20;
  fit(isSmall ? shown : shown.filter((node) => node.lit), READABLE_SCALE);
}

let drag = null;
canvas.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  drag = { x: event.clientX, y: event.clientY, from: { ...view }, target: event.target };
});
window.addEventListener("pointermove", (event) => {
  if (!drag) return;
  const [dx, dy] = [event.clientX - drag.x, event.clientY - drag.y];
  if (Math.hypot(dx, dy) > 4) drag.target = null; // It is no longer a click.
  if (drag.target) return;
  Object.assign(view, { x: drag.from.x + dx, y: drag.from.y + dy });
  moved();
});
window.addEventListener("pointerup", () => {
  if (drag?.target) toggle(drag.target);
  drag = null;
});
canvas.addEventListener("keydown", (event) => {
  const node = ["Enter", " "].includes(event.key) && toggle(event.target);
  if (node) canvas.querySelector(`[data-node="${node.node}"]`)?.focus();
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { left, top } = canvas.getBoundingClientRect();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  zoom(Math.exp(-pixels / 400), event.clientX - left, event.clientY - top);
}, { passive: false });
window.addEventListener("resize", moved);
byId("zoom-in").onclick = () => zoom(1.4);
byId("zoom-out").onclick = () => zoom(1 / 1.4);
byId("fit").onclick = () => fit(shown);
byId("unfold-all").onclick = () => openAll(true);
byId("fold-all").onclick = () => openAll(false);
byId("row").oninput = (event) => light(event.target.value);

byId("chooser").hidden = byId("reasons").hidden = !data.rows.length;
Object.assign(byId("row"), { max: data.rows.length - 1, value: data.row });
light(data.row);
