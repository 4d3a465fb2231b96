// The line to the server: the controls go out, and the slots' content comes back.
import { change, onChange, state } from "./state.js";
import { all, fill, notify, one, showWork } from "./view.js";

let socket, number = 0;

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
  for (const panel of all("[data-panel]")) panel.classList.toggle("stale", stale.includes(panel.dataset.panel));
  if (progress || !stale.length) showWork(progress);
  document.body.setAttribute("aria-busy", `${stale.length > 0}`);
}

function stopped() {
  one("#everything").disabled = one("#everything").inert = true;
  document.body.setAttribute("aria-busy", "false");
  notify("The explorer has stopped. Run hsic explore again, and open the address that it prints.", { lasting: true });
}

// A page that the Back button brings back from the browser's cache is shown again, but not loaded again.
addEventListener("pageshow", () => {
  document.body.setAttribute("aria-busy", "true");
  socket = new WebSocket(`ws://${location.host}/line`);
  socket.onopen = ask;
  socket.onmessage = (event) => receive(JSON.parse(event.data));
  socket.onclose = stopped;
});
addEventListener("pagehide", () => {
  socket.onclose = null;
  socket.close();
});
onChange(ask);
