// Putting things on the page.
import { onChange, same, state } from "./state.js";

export const one = (selector) => document.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

// The server's templates have escaped all text.
export function fill(slots) {
  const focused = document.activeElement;
  for (const [name, html] of Object.entries(slots))
    for (const slot of all(`[data-slot="${name}"]`)) slot.innerHTML = html;
  if (!focused.isConnected) document.getElementById(focused.id)?.focus({ preventScroll: true });
  if (Object.keys(slots).length) showState();
}

// "rows:strata,clusters" holds if rows is one of those. Of several such tests, any one will do.
const holds = (tests) =>
  tests.split(" ").some((test) => {
    const [name, values] = test.split(":");
    return values.split(",").includes(`${state[name]}`);
  });

export function showState() {
  for (const control of all("[data-control]")) {
    if (control.type === "checkbox") control.checked = state[control.id];
    else if (control.type === "number") control.value = state[control.id] || "";
    else if (control.value !== `${state[control.id]}`) control.value = state[control.id];
  }
  for (const element of all("[data-if]")) element.hidden = !holds(element.dataset.if);
  for (const element of all("[data-unless]")) element.hidden = holds(element.dataset.unless);
  const open = [state.x, state.y].sort();
  for (const button of all("[data-pair]"))
    button.classList.toggle("open", same(JSON.parse(button.dataset.pair).sort(), open));
}

export function notify(text, { lasting = false } = {}) {
  one("#notice span").textContent = text;
  one("#notice button").hidden = lasting;
  one("#notice").hidden = !text;
}

export function showWork({ step = "Working", done, total } = {}) {
  one("#working span").textContent = `${step}…`;
  if (total) one("#working progress").value = done / total;
  else one("#working progress").removeAttribute("value");
}

// Where a pointer is within an element: from 0 to 1, rightwards and upwards.
export function shares(event, element) {
  const box = element.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (box.bottom - event.clientY) / box.height];
}

onChange(showState);
