// What the two views share: moving between them, and controls that the HTML declares.
import { lessonActions } from "./lesson.js";
import { ask } from "./line.js";
import { change, setup, state } from "./state.js";
import { tableActions } from "./table.js";
import { all, ARROWS, notify, one, showState } from "./view.js";

const actions = { ...lessonActions, ...tableActions };

function showView() {
  const view = location.hash === "#table" ? "table" : "lesson";
  const moved = one(`#${view}-view`).hidden;
  for (const main of all("main")) main.hidden = main.id !== `${view}-view`;
  for (const link of all(".bar nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  ask();
  return moved;
}

async function copy(button) {
  await navigator.clipboard.writeText(one(`[data-slot="${button.dataset.copy}"]`).textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// A grid of buttons is one Tab stop, and the arrow keys move within it.
function moveInGrid(event) {
  const grid = event.target.closest("[data-grid]");
  if (!grid || !(event.key in ARROWS)) return;
  event.preventDefault();
  const [right, up] = ARROWS[event.key], rows = [...grid.children].map((row) => [...row.children]);
  let row = rows.findIndex((cells) => cells.includes(event.target)), column = rows[row].indexOf(event.target), next;
  do next = rows[(row -= up)]?.[(column += right)];
  while (next && !next.matches("button"));
  if (!next) return;
  for (const button of all('[tabindex="0"]', grid)) button.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-control]")) return;
  const numeric = typeof setup.start[target.id] === "number";
  change({ [target.id]: target.type === "checkbox" ? target.checked : numeric ? +target.value : target.value });
});
document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.set) change(JSON.parse(button.dataset.set));
  if (button?.dataset.action) actions[button.dataset.action]();
  if (button?.dataset.copy) copy(button);
});
document.addEventListener("keydown", moveInGrid);
one("#notice button").onclick = () => notify("");
addEventListener("hashchange", () => showView() && (document.getElementById(location.hash.slice(1)) ?? document.body).scrollIntoView());

if (!location.hash) history.replaceState(null, "", state.file ? "#table" : "#lesson");
showView();
showState();
