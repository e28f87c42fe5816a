"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const canvas = byId("canvas");
const view = { x: 0, y: 0, scale: 1 };
// With more nodes than this, only those on the screen are drawn, and then as plain outlines.
const MOST_BOXES = 500;
const MARGIN = 24;
const READABLE_SCALE = 0.9;
const PAN_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

// The tree and its folds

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
const nodeOf = (element) => index.get(Number(element.closest?.(".node")?.dataset.node));
const elementOf = (node) => canvas.querySelector(`[data-node="${node?.node}"]`);
const leftToRight = [...nodes].sort((a, b) => a.fullX - b.fullX);
let shown = [];
let focused = null;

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
  byId("status").textContent = `${counts.join(" of ")} ${nodes.length > 1 ? "nodes" : "node"} shown`;
}

// Painting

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
  const role = isInner ? `role="button" aria-expanded="${node.open}"` : 'role="group"';
  return `<g class="${classes}" data-node="${node.node}" tabindex="0" ${role}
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

// Whether a node, or the edge into it, may be on the screen.
function isNearScreen(node, width, height) {
  const from = node.up ?? node;
  const left = (Math.min(node.x, from.x) - node.width) * view.scale + view.x;
  const right = (Math.max(node.x, from.x) + node.width) * view.scale + view.x;
  const [top, bottom] = [from.y, node.y + node.height].map((y) => y * view.scale + view.y);
  return right > 0 && left < width && bottom > 0 && top < height;
}

function paint() {
  const { width, height } = canvas.getBoundingClientRect();
  const isWanted = (node) => node === focused || isNearScreen(node, width, height);
  const visible = shown.length > MOST_BOXES ? shown.filter(isWanted) : shown;
  const edges = visible.filter((node) => node.up).sort((a, b) => a.lit - b.lit);
  const hadFocus = canvas.contains(document.activeElement);
  byId("view").innerHTML =
    visible.length > MOST_BOXES && view.scale < 0.25
      ? sketch(visible) + nodeBox(focused?.shown ? focused : nodes[0])
      : edges.map(edge).join("") + visible.map(nodeBox).join("");
  if (hadFocus) elementOf(focused)?.focus({ preventScroll: true });
  place();
}

// Touch and keyboard users get no tooltip, so text that a node cuts short is spelled out below.
function setFocused(node) {
  focused = node;
  byId("detail").textContent = data.details[node?.node] ?? "";
}

// The view

function bounds(list) {
  let [left, right, top, bottom] = [Infinity, -Infinity, Infinity, -Infinity];
  for (const node of list) {
    left = Math.min(left, node.x - node.width / 2);
    right = Math.max(right, node.x + node.width / 2);
    top = Math.min(top, node.y - node.caption_height);
    bottom = Math.max(bottom, node.y + node.height);
  }
  return { left, right, top, bottom };
}

// The size of the canvas within its margins.
function room() {
  const { width, height } = canvas.getBoundingClientRect();
  return [width, height].map((side) => Math.max(1, side - 2 * MARGIN));
}

function fittingScale(list) {
  const [{ left, right, top, bottom }, [width, height]] = [bounds(list), room()];
  return Math.min(width / (right - left), height / (bottom - top));
}

// Pan as little as it takes to bring a rectangle within the margins. One that is turned inside
// out, with its sides swapped, need only touch them.
function panTo({ left, right, top, bottom }) {
  const [width, height] = room();
  view.x = clamp(view.x, MARGIN - left * view.scale, MARGIN + width - right * view.scale);
  view.y = clamp(view.y, MARGIN - top * view.scale, MARGIN + height - bottom * view.scale);
}

function place() {
  byId("view").setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
}

let repaint = 0;
function pan(dx, dy) {
  view.x += dx;
  view.y += dy;
  const { left, right, top, bottom } = bounds(shown);
  panTo({ left: right, right: left, top: bottom, bottom: top }); // The tree cannot be lost.
  place();
  cancelAnimationFrame(repaint);
  if (shown.length > MOST_BOXES) repaint = requestAnimationFrame(paint);
}

const onScreen = (node) => [
  view.x + node.x * view.scale,
  view.y + (node.y + node.height / 2) * view.scale,
];

function nearestTo([x, y]) {
  const distance = (node) => Math.hypot(onScreen(node)[0] - x, onScreen(node)[1] - y);
  return shown.reduce((best, node) => (distance(node) < distance(best) ? node : best));
}

function rescale(scale, [x, y]) {
  view.x = x - ((x - view.x) * scale) / view.scale;
  view.y = y - ((y - view.y) * scale) / view.scale;
  view.scale = scale;
}

// Zoom around a point, by default the node nearest to the middle, and keep some node in view.
function zoom(factor, point) {
  const [width, height] = room().map((side) => side + 2 * MARGIN);
  const isInView = ([x, y]) => x > 0 && x < width && y > 0 && y < height;
  point ??= onScreen(nearestTo([width / 2, height / 2]));
  rescale(clamp(view.scale * factor, Math.min(fittingScale(shown), 0.5, view.scale), 4), point);
  if (!shown.map(onScreen).some(isInView)) panTo(bounds([nearestTo(point)]));
  pan(0, 0);
}

// Centre some nodes. If they do not fit at `leastScale`, keep the `chief` ones in view.
function fit(list, leastScale = 0, chief = list) {
  const [{ left, right, top, bottom }, [width, height]] = [bounds(list), room()];
  view.scale = clamp(fittingScale(list), Math.min(leastScale, fittingScale(chief)), 1.2);
  view.x = MARGIN + (width - (left + right) * view.scale) / 2;
  view.y = MARGIN + (height - (top + bottom) * view.scale) / 2;
  panTo(bounds(chief));
  paint();
}

// Bring some nodes into view with the least change, zooming out only if they need it.
function reveal(list, leastScale = 0) {
  rescale(Math.min(Math.max(view.scale, leastScale), fittingScale(list)), onScreen(list[0]));
  panTo(bounds(list));
  paint();
}

// Folds and rows

let ends = []; // Where the chosen row ends, heaviest branch first.
let openedForRow = [];

function toggle(node) {
  const before = node.x;
  node.open = !node.open;
  applyFolds();
  view.x += (before - node.x) * view.scale; // The node stays under the pointer.
  reveal(node.open ? [node, ...node.children] : [node]);
}

// Show the whole tree if it can be read at that size, or else the lit path, or else the top.
function showReadably() {
  const lit = shown.filter((node) => node.lit);
  const list = !lit.length || fittingScale(shown) >= READABLE_SCALE ? shown : lit;
  const leaves = ends.filter((end) => end.shown);
  const allFit = leaves.length && fittingScale(leaves) >= READABLE_SCALE;
  fit(list, READABLE_SCALE, allFit ? leaves : [leaves[0] ?? nodes[0]]);
}

function openAll(isOpen) {
  for (const node of nodes) node.open = isOpen || !node.up;
  openedForRow = [];
  applyFolds();
  showReadably();
}

function openWayTo(end) {
  for (let node = end.up; node; node = node.up) {
    if (!node.open) openedForRow.push(node);
    node.open = true;
  }
}

function showRow() {
  const { value, valueAsNumber, validity, max } = byId("row");
  const advice = `Type a row number from 0 to ${max}.`;
  const [path, verdict] = data.rows[valueAsNumber] ?? [
    [],
    `<p>${validity.valid ? "" : "<strong>There is no such row.</strong> "}${advice}</p>`,
  ];
  for (const node of openedForRow.splice(0)) node.open = false;
  for (const node of nodes) node.lit = false;
  ends = path.map((end) => index.get(end));
  for (const end of ends) {
    for (let node = end; node && !node.lit; node = node.up) node.lit = true;
    openWayTo(end);
  }
  byId("reasons").innerHTML = verdict; // Python has escaped the user's text.
  byId("reasons").scrollTop = 0;
  history.replaceState(value, ""); // So that Back returns to this row.
  applyFolds();
  showReadably();
}

function chooseRow(row) {
  byId("row").value = row;
  showRow();
}

// A blended row's table has a button for each branch, and below it that branch's conditions.
byId("reasons").onclick = ({ target }) => {
  const branch = [...byId("reasons").querySelectorAll("button")].indexOf(target);
  if (branch < 0) return;
  target.closest("tr").nextElementSibling.toggleAttribute("hidden");
  openWayTo(ends[branch]);
  applyFolds();
  fit([ends[branch]], READABLE_SCALE);
  elementOf(ends[branch]).classList.add("picked");
};

// Mouse, touch and keyboard

const pointers = new Map(); // Where each finger, or the pressed mouse, is on the canvas.
let pressed = null; // The node that is clicked, unless the pointer moves first.

function pointOf(event) {
  const { left, top } = canvas.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

// The middle of the first two pointers, and their distance.
function grip() {
  const [[x0, y0], [x1, y1] = [x0, y0]] = pointers.values();
  return { x: (x0 + x1) / 2, y: (y0 + y1) / 2, span: Math.hypot(x1 - x0, y1 - y0) };
}

canvas.onpointerdown = (event) => {
  if (event.button) return;
  canvas.setPointerCapture(event.pointerId); // A repaint may remove the node under the finger.
  pointers.set(event.pointerId, pointOf(event));
  pressed = pointers.size === 1 ? nodeOf(event.target) : null;
};
// Only a finished click gives a node the focus. Keys go to the tree, not the row box, after a drag.
canvas.onmousedown = (event) => {
  event.preventDefault();
  byId("row").blur();
};
canvas.onpointermove = (event) => {
  if (!pointers.has(event.pointerId)) return;
  const [before, [x, y]] = [grip(), pointOf(event)];
  if (pressed && Math.hypot(x - before.x, y - before.y) < 8) return;
  pressed = null;
  pointers.set(event.pointerId, [x, y]);
  const after = grip();
  pan(after.x - before.x, after.y - before.y);
  if (before.span && after.span) zoom(after.span / before.span, [after.x, after.y]);
};
canvas.onpointerup = canvas.onpointercancel = (event) => {
  pointers.delete(event.pointerId);
  if (pressed && event.type === "pointerup") {
    setFocused(pressed);
    elementOf(pressed)?.focus({ preventScroll: true });
    toggle(pressed);
  }
  pressed = null;
};
// The tap has been handled. A click made of it would hit whatever has since moved there.
canvas.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp((-event.deltaY * (event.deltaMode ? 30 : 1)) / 400), pointOf(event));
}, { passive: false });

addEventListener("focusin", ({ target }) => {
  if (nodeOf(target) === focused) return; // A repaint has given the focus back.
  setFocused(nodeOf(target));
  if (focused) reveal([focused], READABLE_SCALE);
});
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape" && ends.length) return chooseRow("");
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, aside")) return;
  const node = nodeOf(target);
  // The browser's own Tab would skip the nodes of a large tree that are not painted.
  const next = node && key === "Tab" && shown[shown.indexOf(node) + (event.shiftKey ? -1 : 1)];
  if (next) {
    setFocused(next);
    reveal([next], READABLE_SCALE);
  } else if (node && (key === "Enter" || key === " ")) toggle(node);
  else if (PAN_KEYS[key]) pan(...PAN_KEYS[key].map((direction) => 80 * direction));
  else if (["+", "=", "-"].includes(key)) zoom(key === "-" ? 1 / 1.4 : 1.4);
  else return;
  event.preventDefault();
});
addEventListener("resize", showReadably);
addEventListener("pageshow", (event) => event.persisted && chooseRow(history.state));
byId("zoom-in").onclick = () => zoom(1.4);
byId("zoom-out").onclick = () => zoom(1 / 1.4);
byId("fit").onclick = () => fit(shown);
byId("unfold-all").onclick = () => openAll(true);
byId("fold-all").onclick = () => openAll(false);
byId("clear").onclick = () => chooseRow("");
byId("row").oninput = showRow;

byId("chooser").hidden = byId("reasons").hidden = !data.rows.length;
byId("row").max = data.rows.length - 1;
byId("range").textContent = `of 0 to ${byId("row").max}`;
chooseRow(history.state ?? data.row);
