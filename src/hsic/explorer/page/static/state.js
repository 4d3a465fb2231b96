// The controls' values. They are kept with the tab, so that a reload or the Back button finds them again.
export const setup = JSON.parse(document.getElementById("setup").textContent);
const { start, resets, opening } = setup;
const kept = JSON.parse(sessionStorage.getItem("hsic") ?? "{}");
const listeners = [];

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
// An earlier run of the command may have had this port, and other files.
export const state = kept.run === opening.run ? kept.state : { ...start, file: opening.file, options: opening.options };

export function change(values) {
  const changed = Object.keys(values).filter((name) => !same(values[name], state[name]));
  for (const name of changed.flatMap((name) => resets[name] ?? [])) state[name] = start[name];
  Object.assign(state, values);
  sessionStorage.setItem("hsic", JSON.stringify({ run: opening.run, state }));
  for (const listener of listeners) listener();
}

export const onChange = (listener) => listeners.push(listener);
