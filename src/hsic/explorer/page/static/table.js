// The table view: opening and saving files, opening a pair, and zooming.
import { ask } from "./line.js";
import { change, onChange, setup, state } from "./state.js";
import { all, ARROWS, clamp, notify, one, shares, showWork } from "./view.js";

const picture = one("#picture");

async function post(address, body, step, use) {
  document.body.classList.add("posting");
  showWork({ step });
  try {
    const response = await fetch(address, { method: "POST", body });
    if (response.ok) return await use(response);
    notify(`${step} failed. The terminal has the details.`);
  } catch {
    notify(`${step} failed.`);
  } finally {
    document.body.classList.remove("posting");
  }
}

function upload(file) {
  if (!file || one("#everything").disabled) return;
  if (file.size > setup.uploadBytes) {
    const [size, limit] = [file.size, setup.uploadBytes].map((bytes) => `${Math.ceil(bytes / 1e6)} MB`);
    return notify(`${file.name} is ${size}, and the limit for an upload is ${limit}. Open it from the terminal instead, with hsic explore FILE.`);
  }
  notify("");
  post(`upload?name=${encodeURIComponent(file.name)}`, file, `Opening ${file.name}`, async (response) => {
    // A way of reading belongs to one file. The command's flags wait for the first, if it named none.
    change({ ...(await response.json()), options: state.file ? {} : state.options });
    location.hash = "#table";
  });
}

function save(blob, ending) {
  const stem = one('[data-slot="file"]').textContent.replace(/\.[^.]*$/, "");
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: stem + ending });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// A field either holds one of the reader's options, or adds to a list of them.
function setOption(field) {
  const { option, kind } = field.dataset, options = { ...state.options };
  const value = kind.startsWith("number") ? +field.value : field.value;
  if (kind.endsWith("s")) options[option] = [...(options[option] ?? []), ...(field.value ? [value] : [])];
  else options[option] = field.value ? value : null;
  change({ options });
}

function showOptions() {
  for (const field of all("[data-option]"))
    field.value = field.dataset.kind.endsWith("s") ? "" : (state.options[field.dataset.option] ?? "");
}

// Zoom to a box, given in shares of what is shown now. It is kept within the whole picture.
function zoomTo(across, up) {
  const zoom = [across, up].flatMap(([from, to], axis) => {
    const low = state.zoom[2 * axis], span = state.zoom[2 * axis + 1] - low;
    const width = clamp(span * Math.abs(to - from), 1e-9, 1);
    const begin = clamp(low + span * Math.min(from, to), 0, 1 - width);
    return [begin, begin + width];
  });
  change({ zoom });
}

const zoomBy = (factor, centre = [0.5, 0.5]) => zoomTo(...centre.map((at) => [at - 0.5 / factor, at + 0.5 / factor]));

let corner = null;
const place = (event) => shares(event, one("#picture .plot")).map((at) => clamp(at, 0, 1));
const box = (event) => place(event).map((at, axis) => [corner[axis], at].sort((a, b) => a - b));

function endDrag() {
  corner = null;
  picture.classList.remove("dragging");
}

picture.addEventListener("pointerdown", (event) => {
  if (!event.target.closest(".plot") || event.button !== 0) return;
  corner = place(event);
  picture.setPointerCapture(event.pointerId);
});
picture.addEventListener("pointermove", (event) => {
  if (!corner) return;
  const [[left, right], [bottom, top]] = box(event);
  picture.style.setProperty("--box", [1 - top, 1 - right, bottom, left].map((at) => `${100 * at}%`).join(" "));
  picture.classList.add("dragging");
});
picture.addEventListener("pointerup", (event) => {
  // A click that slips is no box, and a flat box zooms one axis alone.
  if (corner) zoomTo(...box(event).map(([from, to]) => (to - from < 0.03 ? [0, 1] : [from, to])));
  endDrag();
});
picture.addEventListener("pointercancel", endDrag);
picture.addEventListener("dblclick", (event) => one("#picture .plot") && zoomBy(2, place(event)));
picture.addEventListener("keydown", (event) => {
  const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
  if (event.ctrlKey || event.metaKey) return;
  if (factor) zoomBy(factor);
  else if (event.key in ARROWS) zoomTo(...ARROWS[event.key].map((step) => [step / 4, 1 + step / 4]));
  else return;
  event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  const pair = target.closest("[data-pair]")?.dataset.pair;
  if (!pair) return;
  const [x, y] = JSON.parse(pair), card = one("#pair");
  change({ x, y });
  const { top } = card.getBoundingClientRect();
  if (top >= 0 && top < innerHeight / 2) return;
  card.scrollIntoView();
  ask();
});
document.addEventListener("change", ({ target }) => {
  if (target.dataset.option) setOption(target);
  if (target.dataset.add && target.value) change({ [target.dataset.add]: [...state[target.dataset.add], target.value] });
});
one("#upload").addEventListener("change", ({ target }) => {
  upload(target.files[0]);
  target.value = "";
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  upload(event.dataTransfer.files[0]);
});
onChange(showOptions);
showOptions();

export const tableActions = {
  swap: () => change({ x: state.y, y: state.x, x_scale: state.y_scale, y_scale: state.x_scale }),
  zoomIn: () => zoomBy(2),
  zoomOut: () => zoomBy(0.5),
  // The ending keeps a script from hiding a module, as one for hsic.csv would.
  script: () => save(new Blob([one('[data-slot="script"]').textContent, "\n"]), "-hsic.py"),
  report: () =>
    post("report", JSON.stringify(state), "Writing the report", async (page) => save(await page.blob(), "-hsic.html")),
};
