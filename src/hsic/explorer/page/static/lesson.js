// The lesson: drawing points in part 1, and choosing a pair of them in part 3.
import { change, onChange, state } from "./state.js";
import { all, ARROWS, clamp, one, shares } from "./view.js";

const scatter = one("#scatter"), tables = one("#tables");
const earlier = [];
let aim = [0.5, 0.5];

function draw(points) {
  earlier.push(state.points);
  change({ points });
}

function showDrawing() {
  const drawing = state.data === "drawn";
  scatter.classList.toggle("drawing", drawing);
  const attributes = { tabindex: 0, role: "application", "aria-labelledby": "drawing-keys" };
  for (const [name, value] of Object.entries(attributes))
    drawing ? scatter.setAttribute(name, value) : scatter.removeAttribute(name);
}

// The press itself adds the point, so it does not matter how long it is held or where it ends.
scatter.addEventListener("pointerdown", (event) => {
  const plot = event.target.closest(".plot");
  if (!plot || state.data !== "drawn" || event.button !== 0) return;
  // A browser may hand a touch beside the plot to the plot.
  const point = shares(event, plot);
  if (point.every((at) => at >= 0 && at <= 1)) draw([...state.points, point]);
});
scatter.addEventListener("contextmenu", (event) => state.data === "drawn" && event.preventDefault());
scatter.addEventListener("keydown", (event) => {
  if (event.key in ARROWS) aim = aim.map((at, i) => clamp(at + 0.05 * ARROWS[event.key][i], 0.05, 0.95));
  else if (event.key === "Enter" || event.key === " ") draw([...state.points, aim]);
  else return;
  event.preventDefault();
  scatter.style.cssText = `--aim-x: ${100 * aim[0]}%; --aim-y: ${100 * aim[1]}%`;
});

const dots = () => all("#forty .dot circle");

function cellAt(event) {
  const gram = event.target.closest(".gram"), count = dots().length;
  if (!count) return;
  if (gram) {
    const [right, up] = shares(event, gram);
    return [1 - up, right].map((at) => clamp(Math.floor(at * count), 0, count - 1));
  }
  if (!event.target.closest(".plot")) return;
  const gaps = dots().map((dot) => {
    const { x, y, width } = dot.getBoundingClientRect();
    return Math.hypot(x + width / 2 - event.clientX, y + width / 2 - event.clientY);
  });
  return Array(2).fill(gaps.indexOf(Math.min(...gaps)));
}

// The mark stays until another is chosen, since a finger leaves the screen as soon as it has tapped.
for (const name of ["pointermove", "pointerdown"])
  tables.addEventListener(name, (event) => {
    const cell = cellAt(event);
    if (cell && `${cell}` !== `${state.cell}`) change({ cell });
  });
tables.addEventListener("keydown", (event) => {
  if (!(event.key in ARROWS) || !dots().length) return;
  event.preventDefault();
  const [right, up] = ARROWS[event.key], [row = 0, column = 0] = state.cell;
  change({ cell: [row - up, column + right].map((at) => clamp(at, 0, dots().length - 1)) });
});

onChange(showDrawing);
showDrawing();

export const lessonActions = {
  resample: () => change({ seed: state.seed + 1 }),
  shuffle: () => change({ shuffles: state.shuffles + 1 }),
  clear: () => state.points.length && draw([]),
  undo: () => change({ points: earlier.pop() ?? state.points.slice(0, -1) }),
};
