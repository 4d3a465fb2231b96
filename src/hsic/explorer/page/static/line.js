// The line to the server: the controls go out, and the slots' content comes back.
import { change, onChange, state } from "./state.js";
import { all, fill, notify, one, showWork } from "./view.js";

let socket, number = 0, accepted = {};

export function ask() {
  if (socket?.readyState !== WebSocket.OPEN) return;
  const panels = all("header [data-panel], main:not([hidden]) [data-panel]");
  const inView = panels.filter((panel) => {
    const { top, bottom } = panel.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  const names = (elements) => elements.map((element) => element.dataset.panel);
  document.body.setAttribute("aria-busy", "true");
  socket.send(JSON.stringify({ number: ++number, state, wanted: names(panels), in_view: names(inView) }));
}

function receive({ number: answered, stale = [], slots = {}, progress, gone, refused }) {
  fill(slots);
  if (answered !== number) return;
  if (gone) {
    notify("That table is no longer in memory. Open it again.");
    return change({ file: "" });
  }
  if (refused) notify(refused);
  else accepted = state.options;
  if (state.options !== accepted) return change({ options: accepted });
  for (const panel of all("[data-panel]")) panel.classList.toggle("stale", stale.includes(panel.dataset.panel));
  if (progress || !stale.length) showWork(progress);
  document.body.setAttribute("aria-busy", `${stale.length > 0}`);
}

function setStopped(stopped) {
  one("#everything").disabled = one("#everything").inert = stopped;
  document.body.setAttribute("aria-busy", `${!stopped}`);
  const advice = "Reload the page, or run hsic explore again and open the address that it prints.";
  notify(stopped ? `The explorer has stopped, or cannot be reached. ${advice}` : "", { lasting: true });
}

// A page that the Back button brings back from the browser's cache is shown again, but not loaded again.
addEventListener("pageshow", () => {
  setStopped(false);
  socket = new WebSocket(`ws://${location.host}/line`);
  socket.onopen = ask;
  socket.onmessage = (event) => receive(JSON.parse(event.data));
  socket.onclose = () => setStopped(true);
});
addEventListener("pagehide", () => {
  socket.onclose = null;
  socket.close();
});
onChange(ask);
