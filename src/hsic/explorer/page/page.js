// The page's side of the explorer: it reports what the reader does, and shows what the server answers.
const explorer = (() => {
  const all = (selector) => document.querySelectorAll(selector);
  const named = (attribute, name) => all(`[data-${attribute}="${name}"]`);
  const write = (name, text) => named("text", name).forEach((element) => (element.textContent = text));
  const hint = document.querySelector('[data-text="pair"]').textContent;
  let line = null, waiting = true, number = 0, queue = [], later;

  // One request is out at a time, so a dragged slider never builds up a backlog.
  function flush(everything = false) {
    clearTimeout(later);
    const parts = [...all(".card[data-part]")].flatMap((card, i) => {
      const { top, bottom } = card.getBoundingClientRect();
      return everything || (bottom > 0 && top < innerHeight) ? [i] : [];
    });
    waiting = true;
    document.body.setAttribute("aria-busy", "true");
    line.request = JSON.stringify({ number: ++number, actions: queue.splice(0), parts });
  }

  function send(name, value = null) {
    if (name !== "point" && value !== null && queue.at(-1)?.[0] === name) queue.pop();
    queue.push([name, value]);
    if (!waiting) flush();
  }

  function receive({ texts, bars = {}, flags = {}, choices = {}, values = {}, more = false }) {
    for (const [name, text] of Object.entries(texts)) write(name, text);
    for (const [name, length] of Object.entries(bars))
      named("bar", name).forEach((bar) => (bar.style.width = `${100 * length}%`));
    for (const [name, state] of Object.entries(flags))
      named("flag", name).forEach((element) => (element.dataset.state = state));
    for (const [name, columns] of Object.entries(choices)) {
      document.getElementById(name).replaceChildren(...columns.map((column) => new Option(column, column)));
      document.querySelector('option[value="table"]').disabled = false;
    }
    if (queue.length) return flush();
    for (const control of all("[data-control]"))
      if (control.id in values) control[control.type === "checkbox" ? "checked" : "value"] = values[control.id];
    waiting = false;
    // The parts that are out of view catch up once the reader pauses.
    if (more) return void (later = setTimeout(() => flush(true), 150));
    document.body.setAttribute("aria-busy", "false");
  }

  function upload(input) {
    const [file] = input.files;
    if (!file) return;
    const finish = (content) => send("upload", { name: file.name, size: file.size, content });
    input.value = "";
    if (file.size > +input.dataset.limit) return finish("");
    document.body.setAttribute("aria-busy", "true");
    const reader = new FileReader();
    reader.onload = () => finish(reader.result.split(",")[1] ?? "");
    reader.onerror = () => {
      write("error", `${file.name} could not be read.`);
      document.body.setAttribute("aria-busy", `${waiting}`);
    };
    reader.readAsDataURL(file);
  }

  async function copy(button) {
    await navigator.clipboard.writeText(named("text", "python")[0].textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }

  // Part 3: a cell of the tables is a pair of points.
  function cellAt(points, { x, y }) {
    const count = points.data.x.length;
    return [y, x].map((at) => Math.min(Math.max(Math.floor(at * count), 0), count - 1));
  }

  function nearestPoint(points, { x, y, origin: { x_range, y_range } }) {
    const gaps = Array.from(points.data.x, (each, i) =>
      Math.hypot((each - x) / x_range.span, (points.data.y[i] - y) / y_range.span));
    const nearest = gaps.indexOf(Math.min(...gaps));
    return [nearest, nearest];
  }

  function markPair({ tables, points, cell, pair }, rows) {
    if (!rows || !tables.data.product.length) {
      if (pair.data.x.length) [cell.data, pair.data] = [{ x: [], y: [], size: [] }, { x: [], y: [] }];
      return write("pair", hint);
    }
    const count = points.data.x.length, [i, j] = rows;
    cell.data = { x: [(j + 0.5) / count], y: [(i + 0.5) / count], size: [1 / count] };
    pair.data = { x: rows.map((row) => points.data.x[row]), y: rows.map((row) => points.data.y[row]) };
    const [x, y, product] = ["gram_x", "gram_y", "product"].map((name) => tables.data[name][0][i * count + j]);
    const who = i === j ? `Point ${i + 1} with itself` : `Points ${i + 1} and ${j + 1}`;
    const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(3);
    write("pair", `${who}: ${signed(x)} in x, ${signed(y)} in y, product ${signed(product)}. ` +
      (product > 0 ? "They agree." : product < 0 ? "They disagree." : ""));
  }

  for (const control of all("[data-control]"))
    control.oninput = () => send(control.id, control.type === "checkbox" ? control.checked : control.value);
  for (const button of all("[data-action]")) button.onclick = () => send(button.dataset.action);
  for (const button of all("[data-try]"))
    button.onclick = () => Object.entries(JSON.parse(button.dataset.try)).forEach((action) => send(...action));
  document.getElementById("upload").onchange = (event) => upload(event.target);
  document.getElementById("copy").onclick = (event) => copy(event.target);

  return {
    send, receive, cellAt, nearestPoint, markPair,
    start(model) {
      line = model;
      flush(true);
    },
    lost() {
      clearTimeout(later);
      waiting = true;
      write("error", "The explorer has stopped. Run hsic explore again, and open the address that it prints.");
      document.body.setAttribute("aria-busy", "false");
    },
  };
})();
