// On-chip memory: the buffers that are alive at each step of the kernel, stacked against the chip's capacity.

const CHART = { width: 760, height: 170, left: 58, top: 16, bottom: 18 };

/** For each buffer, the spans of steps in which it lies at one height. Steps are the times at which something changes. */
function stacked(buffers) {
  const times = [...new Set(buffers.flatMap((buffer) => [buffer.first, buffer.last + 1]))].sort((a, b) => a - b);
  const steps = new Map(times.map((time, step) => [time, step]));
  const heights = times.map(() => 0);
  const longestFirst = [...buffers].sort((a, b) => b.last - b.first - (a.last - a.first) || a.first - b.first);
  const bands = longestFirst.map((buffer) => {
    const spans = [];
    for (let step = steps.get(buffer.first); step < steps.get(buffer.last + 1); step++) {
      if (spans.at(-1)?.base === heights[step]) spans.at(-1).end++;
      else spans.push({ start: step, end: step + 1, base: heights[step] });
      heights[step] += buffer.bytes;
    }
    return { buffer, spans };
  });
  return { bands, steps: times.length - 1 };
}

const bufferName = (buffer) =>
  buffer.name + (buffer.copies > 1 ? ` ×${buffer.copies}` : "") + (buffer.is_scratch ? " (scratch)" : "");

function memoryChart(memory, choice, marked) {
  const { bands, steps } = stacked(memory.buffers);
  const isFarBelow = memory.peak * 6 < memory.capacity;
  const most = isFarBelow ? memory.peak * 1.15 || 1 : Math.max(memory.peak, memory.capacity);
  const x = (step) => CHART.left + ((CHART.width - CHART.left) * step) / steps;
  const y = (size) => CHART.top + (CHART.height - CHART.top - CHART.bottom) * (1 - size / most);

  function band({ buffer, spans }) {
    const edge = (lift) => spans.flatMap(({ start, end, base }) => [start, end].map((step) => [x(step), y(base + lift)]));
    const widest = spans.reduce((a, b) => (b.end - b.start > a.end - a.start ? b : a));
    const room = y(0) - y(buffer.bytes) >= 9 ? (x(widest.end) - x(widest.start) - 6) / 6.5 : 0;
    const labels = [`${choice.nameOf(buffer)}: ${bufferName(buffer)}`, choice.nameOf(buffer), `${buffer.line}`];
    const node = svg(
      "g",
      { class: buffer.is_scratch ? "buffer scratch" : "buffer", onclick: () => choice.toggleLine(buffer) },
      svg("title", {}, `${labels[0]}, ${exact(buffer.bytes)} bytes`),
      svg("path", { d: `M${[...edge(0), ...edge(buffer.bytes).reverse()].join("L")}Z` }),
      svg("text", { x: x(widest.start) + 4, y: y(widest.base + buffer.bytes / 2) + 4 }, labels.find((text) => text.length <= room)),
    );
    marked.push({ buffer, node });
    return node;
  }

  const rule = (size, kind) => svg("line", { class: kind, x1: CHART.left, x2: CHART.width, y1: y(size), y2: y(size) });
  const tick = (size) => [rule(size, "axis"), svg("text", { x: CHART.left - 6, y: y(size) + 4, "text-anchor": "end" }, bytes(size))];
  const limit = `${isFarBelow ? "enlarged, and far below the " : ""}capacity of ${bytes(memory.capacity)}`;
  return svg(
    "svg",
    { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "img", "aria-label": `${memory.space} over time. The table below lists its buffers.` },
    [0, memory.peak].map(tick),
    bands.map(band),
    !isFarBelow && rule(memory.capacity, "capacity"),
    svg("text", { class: isFarBelow ? "" : "limit", x: CHART.width, y: y(Math.min(memory.capacity, most)) - 4, "text-anchor": "end" }, limit),
    svg("text", { x: CHART.width, y: CHART.height - 3, "text-anchor": "end" }, "order of the kernel's operations →"),
  );
}

function bufferTable(memory, choice, marked) {
  const rows = [...memory.buffers].sort((a, b) => b.bytes - a.bytes).map((buffer) => {
    const node = html(
      "tr",
      {},
      html("td", { class: "number" }, link(choice.nameOf(buffer), () => choice.toggleLine(buffer))),
      html("td", { class: "mono" }, bufferName(buffer)),
      html("td", { class: "number" }, `${exact(buffer.bytes)} bytes`),
    );
    marked.push({ buffer, node });
    return node;
  });
  return html("details", {}, html("summary", {}, counted(rows.length, "buffer")), html("table", {}, html("tbody", {}, rows)));
}

const fullness = (memory) => `${bytes(memory.peak)} of ${bytes(memory.capacity)}`;

function memoryCard(plan, choice) {
  const marked = [];
  const card = html(
    "section",
    { class: "card", id: "memory" },
    html("h2", {}, "On-chip memory of one core ", dim(plan.is_estimate ? "an estimate" : `as laid out by ${plan.planner}`)),
    plan.memories.length === 0 && html("p", { class: "dim" }, "No buffer is known to take any."),
    plan.memories.map((memory) => [
      html(
        "h3",
        {},
        `${memory.space} `,
        html("meter", { value: memory.peak, max: memory.capacity, high: memory.capacity - 1, optimum: 0, "aria-hidden": true }), " ",
        dim(`peak ${fullness(memory)} (${Math.round((100 * memory.peak) / memory.capacity)}%) `),
        memory.peak > memory.capacity && html("span", { class: "over" }, "✖ over capacity"),
      ),
      memoryChart(memory, choice, marked),
      bufferTable(memory, choice, marked),
    ]),
  );
  choice.watch("memory", () => {
    for (const { buffer, node } of marked) node.classList.toggle("chosen", sameLine(buffer, choice.line));
  });
  return card;
}
