// For each argument of a launch, a map of who read and wrote what.

// Each paint has its own lightness or texture, so that none is told apart by its hue alone.
// One with no `back` lets the reads below it show.
const PAINTS = {
  untouched: { label: "untouched", back: "--untouched" },
  read: { label: "read", back: "--read", ink: "--on-read" },
  written: { label: "written", back: "--written", ink: "--on-written" },
  unwritten: { label: "never written", ink: "--unwritten", strokes: [[0, 8, 8, 0]] },
  nan: { label: "NaN", back: "--nan", ink: "--on-nan", strokes: [[3, 4, 5, 4], [3, 5, 5, 5]] },
  race: { label: "racing", back: "--race", ink: "--card", strokes: [[0, 0, 8, 8], [0, 8, 8, 0]] },
};
const MARKS = ["unwritten", "nan", "race"];
const VERBS = { store: "Written", atomic: "Updated atomically", load: "Read" };
const SIDES = {
  before: "Out of bounds, before the start",
  after: "Out of bounds, past the end",
  beside: "Outside this view of the storage",
};
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const MOST_LISTED = 6;
const LEAST_MARK_PIXELS = 4;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

function brush(pen, { back, ink, strokes }) {
  if (!strokes) return colour(back);
  const tile = html("canvas", { width: 8, height: 8 }).getContext("2d");
  Object.assign(tile, { fillStyle: back ? colour(back) : "transparent", strokeStyle: colour(ink) }).fillRect(0, 0, 8, 8);
  for (const [x0, y0, x1, y1] of strokes) tile.stroke(new Path2D(`M${x0} ${y0}L${x1} ${y1}`));
  return pen.createPattern(tile.canvas, "repeat");
}

function swatch(name) {
  const pen = html("canvas", { width: 18, height: 12, "aria-hidden": true }).getContext("2d");
  Object.assign(pen, { fillStyle: brush(pen, PAINTS[name]), strokeStyle: colour("--dim") }).fillRect(0, 0, 18, 12);
  pen.strokeRect(0, 0, 18, 12);
  return pen.canvas;
}

/** The index of a position in row-major order. */
function unravel(position, shape) {
  const index = [];
  for (const extent of [...shape].reverse()) {
    index.unshift(position % extent);
    position = Math.floor(position / extent);
  }
  return index;
}

/** The position that a typed index names, or null. */
function ravel(text, shape) {
  const index = text.split(/[\s,()[\]]+/).filter(Boolean).map(Number);
  const fits = index.length === shape.length && index.every((k, axis) => Number.isInteger(k) && 0 <= k && k < shape[axis]);
  return fits ? index.reduce((position, k, axis) => position * shape[axis] + k, 0) : null;
}

/** The axes of a grid, without those at its end that have one program. Axis 0 runs fastest. */
const gridAxes = (launch) => launch.grid.slice(0, Math.max(1, launch.grid.findLastIndex((extent) => extent > 1) + 1));
const programIds = (program, launch) => unravel(program, gridAxes(launch).reverse()).reverse();

function programName(program, launch) {
  const ids = programIds(program, launch);
  return ids.length > 1 ? `(${ids.join(", ")})` : `${ids[0]}`;
}

const toBox = ([top, bottom, left, right, isExact]) => ({ top, bottom, left, right, isExact });

class ArgumentMap {
  #cursor = null;

  constructor(argument, launch, choice) {
    Object.assign(this, { argument, launch, choice });
    this.size = argument.shape.reduce((size, extent) => size * extent, 1);
    this.accesses = argument.accesses.map(([site, first, end, ...box]) => ({ site: launch.sites[site], first, end, ...toBox(box) }));
    this.marks = MARKS.filter((name) => argument.marks[name]).map((name) => ({
      name, count: argument.marks[name].count, boxes: argument.marks[name].rectangles.map(toBox),
    }));
    this.canvas = html("canvas", {
      class: "map", tabindex: 0, role: "application",
      "aria-label": `Map of ${argument.name}. The arrow keys choose an element; with Shift they take long steps.`,
      onclick: (event) => this.#click(event), onkeydown: (event) => this.#press(event),
    });
    this.input = html("input", { size: 14, placeholder: argument.shape.map(() => 0).join(", "), oninput: () => this.#type() });
    const parts = { before: {}, after: {}, tally: { class: "tally dim" }, readout: { class: "readout", "aria-live": "polite" } };
    for (const [name, attributes] of Object.entries(parts)) this[name] = html("div", attributes);
    const counts = this.marks.map(({ name, count }) => html("span", {}, swatch(name), `${exact(count)} ${PAINTS[name].label}`));
    this.node = html(
      "div",
      { "data-argument": argument.name },
      html("h3", { class: "row" }, html("span", {}, argument.name, " ", dim(`${argument.dtype}[${argument.shape.join(", ")}]${this.#layout()}`)), html("span", { class: "marks row" }, counts)),
      argument.is_summarised && html("p", { class: "note" }, "Summarised: a pale box only bounds what a group of programs touches."),
      this.before, this.size > 0 && this.canvas, this.after,
      html("div", { class: "element" }, html("div", { class: "row" }, this.size > 0 && html("label", {}, "Element ", this.input), this.tally), this.readout),
    );
  }

  #layout() {
    const { shape, rows, columns } = this.argument;
    const axes = shape.filter((extent) => extent > 1).length;
    return axes === 2 || rows === 1 ? "" : `, in ${exact(rows)} rows of ${exact(columns)}`;
  }

  #isChosen(site, first, end) {
    const { line, program } = this.choice;
    return (!line || sameLine(line, site)) && (program === null || (first <= program && program < end));
  }

  update() {
    this.shown = this.accesses.filter(({ site, first, end }) => this.#isChosen(site, first, end));
    const by = (writes) => {
      const sites = this.shown.map(({ site }) => site).filter((site) => (site.kind !== "load") === writes);
      const lines = [...new Set(sites.map((site) => this.choice.nameOf(site)))];
      return lines.length > 0 && `${writes ? "written" : "read"} at ${lines.join(", ")}`;
    };
    const untouched = this.accesses.length > 0 ? "not touched by this choice" : "not touched";
    refill(this.tally, [by(false), by(true)].filter(Boolean).join("; ") || untouched);
    refill(this.before, this.#strays("before"));
    refill(this.after, this.#strays("after"), this.#strays("beside"));
    this.draw();
  }

  #strays(side) {
    const { outside, lanes_outside: lanes } = this.argument;
    const found = outside.filter((each) => each.side === side && this.#isChosen(this.launch.sites[each.site], each.program, each.program + 1));
    const rows = found.slice(0, MOST_LISTED / 2).map(({ site, program, lanes, least, most }) => html(
      "div", {}, this.#actor(this.launch.sites[site], program, program + 1), `: ${counted(lanes, "lane")}, at offsets ${least} to ${most}`,
    ));
    const hasMore = found.length > rows.length || lanes > sum(outside.map((each) => each.lanes));
    return found.length > 0 && html("div", { class: "outside" }, html("b", {}, SIDES[side]), rows, hasMore && `and more: ${counted(lanes, "lane")} in all`);
  }

  #actor(site, first, end) {
    const [from, to] = [first, end - 1].map((program) => programName(program, this.launch));
    return [
      end - first > 1 ? `some of programs ${from} to ${to}` : link(`program ${from}`, () => this.choice.set({ program: first })),
      " at ", link(this.choice.nameOf(site), () => this.choice.set({ line: site })),
    ];
  }

  draw() {
    const { rows, columns } = this.argument;
    const width = this.canvas.clientWidth;
    if (!width) return;
    const height = Math.round(Math.min(Math.max((width * rows) / columns, Math.min(rows * 8, 96)), rows * 28, 200));
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    this.canvas.style.height = `${height + 2}px`;
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const pixels = ({ top, bottom, left, right }, least = 1) => {
      const span = (start, end, extent, room) => {
        const [from, to] = [start, end].map((edge) => Math.round((edge * room) / extent));
        return [Math.min(from, room - least), Math.max(to - from, least)];
      };
      const [[x, w], [y, h]] = [span(left, right, columns, width), span(top, bottom, rows, height)];
      return [x, y, w, h];
    };
    const paint = (name, boxes, least) => {
      pen.fillStyle = brush(pen, PAINTS[name]);
      for (const isExact of [0, 1]) {
        pen.globalAlpha = isExact ? 1 : 0.55;
        pen.beginPath();
        for (const box of boxes) if (box.isExact === isExact) pen.rect(...pixels(box, least));
        pen.fill();
      }
    };
    const [full, rest] = [Math.floor(this.size / columns), this.size % columns];
    paint("untouched", [toBox([0, full, 0, columns, 1]), ...(rest ? [toBox([full, rows, 0, rest, 1])] : [])]);
    const [reads, writes] = [true, false].map((isLoad) => this.shown.filter(({ site }) => (site.kind === "load") === isLoad));
    for (const [name, boxes] of [["read", reads], ["written", writes]]) {
      paint(name, boxes);
      this.#outline(pen, boxes, pixels, PAINTS[name]);
    }
    const isNarrowed = this.choice.line || this.choice.program !== null;
    pen.save();
    if (isNarrowed) {
      pen.beginPath();
      for (const box of this.shown) pen.rect(...pixels(box, LEAST_MARK_PIXELS));
      pen.clip();
    }
    for (const { name, boxes } of this.marks) paint(name, boxes, name === "unwritten" ? 2 : LEAST_MARK_PIXELS);
    pen.restore();
    if (this.#cursor) {
      const [row, column] = this.#cursor;
      for (const [name, lineWidth] of [["--card", 5], ["--ink", 2]]) {
        Object.assign(pen, { strokeStyle: colour(name), lineWidth }).strokeRect(...pixels(toBox([row, row + 1, column, column + 1]), 7));
      }
    }
  }

  /** Outlines each box that is large enough, and names its program if it has one. */
  #outline(pen, boxes, pixels, { ink }) {
    const owners = new Map();
    for (const box of boxes) {
      const key = pixels(box).join();
      owners.set(key, (owners.get(key) ?? new Set()).add(box.first).add(box.end - 1));
    }
    Object.assign(pen, { strokeStyle: colour("--card"), fillStyle: colour(ink), font: "10px system-ui", textAlign: "center", textBaseline: "middle" });
    for (const [key, programs] of owners) {
      const [x, y, w, h] = key.split(",").map(Number);
      if (Math.min(w, h) >= 4) pen.strokeRect(x, y, w, h);
      const name = programs.size > 1 ? `${programs.size} programs` : programName([...programs][0], this.launch);
      if (h >= 11 && pen.measureText(name).width + 4 <= w && boxes.every((box) => box.isExact)) pen.fillText(name, x + w / 2, y + h / 2 + 1);
    }
  }

  #click(event) {
    const { rows, columns } = this.argument;
    const { clientWidth, clientHeight } = this.canvas;
    this.#moveTo(Math.floor((event.offsetY * rows) / clientHeight), Math.floor((event.offsetX * columns) / clientWidth));
  }

  #press(event) {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const extents = [this.argument.rows, this.argument.columns];
    const steps = ARROWS[event.key].map((step, axis) => step * (event.shiftKey ? Math.ceil(extents[axis] / 16) : 1));
    this.#moveTo(...(this.#cursor?.map((at, axis) => at + steps[axis]) ?? [0, 0]));
  }

  #type() {
    const position = ravel(this.input.value, this.argument.shape);
    this.input.setAttribute("aria-invalid", position === null && this.input.value !== "");
    this.#choose(position);
  }

  #moveTo(row, column) {
    const { rows, columns, shape } = this.argument;
    const clamp = (at, extent) => Math.max(0, Math.min(at, extent - 1));
    const position = clamp(clamp(row, rows) * columns + clamp(column, columns), this.size);
    this.input.value = unravel(position, shape).join(", ");
    this.input.setAttribute("aria-invalid", false);
    this.#choose(position);
  }

  #choose(position) {
    this.#cursor = position === null ? null : unravel(position, [this.argument.rows, this.argument.columns]);
    refill(this.readout, this.#cursor && this.#history(position));
    this.draw();
  }

  /** All that touched an element, whatever program or line is chosen. */
  #history(position) {
    const [row, column] = this.#cursor;
    const covers = ({ top, bottom, left, right }) => top <= row && row < bottom && left <= column && column < right;
    const flags = this.marks.flatMap(({ name, boxes }) => {
      const box = boxes.find(covers);
      return box ? [`${box.isExact ? "" : "perhaps "}${PAINTS[name].label}`] : [];
    });
    const found = this.accesses.filter(covers);
    const lines = Object.entries(VERBS).map(([kind, verb]) => {
      const ours = found.filter(({ site }) => site.kind === kind);
      return [
        ours.slice(0, MOST_LISTED).map(({ site, first, end, isExact }) =>
          html("div", {}, isExact ? verb : `Perhaps ${verb.toLowerCase()}`, " by ", this.#actor(site, first, end))),
        ours.length > MOST_LISTED && html("div", { class: "dim" }, `and ${exact(ours.length - MOST_LISTED)} more`),
      ];
    });
    const name = `${this.argument.name}[${unravel(position, this.argument.shape).join(", ")}]`;
    return [html("b", {}, [name, ...flags].join(" · ")), found.length > 0 ? lines : html("div", {}, "No program touched it.")];
  }
}

function mapsCard(launch, choice) {
  const maps = launch.arguments.map((argument) => new ArgumentMap(argument, launch, choice));
  const axes = gridAxes(launch);
  const program = html("input", { id: "program", size: 9, placeholder: "all", oninput: () => choice.set({ program: typed() }) });
  const typed = () => ravel(program.value.split(/[\s,()]+/).reverse().join(), [...axes].reverse());
  const sites = launch.sites.filter((site, k) => launch.sites.findIndex((other) => sameLine(site, other)) === k);
  const line = html(
    "select",
    { id: "line", onchange: () => choice.set({ line: sites[line.selectedIndex - 1] ?? null }) },
    html("option", {}, "all"),
    sites.map((site) => html("option", {}, `${choice.nameOf(site)}: ${site.kind}`)),
    html("option", { disabled: "", hidden: "" }, "a line with no access"),
  );
  const card = html(
    "section",
    { class: "card", id: "maps" },
    html("h2", {}, "Who reads and writes what"),
    html(
      "div",
      { class: "row" },
      html("label", {}, "Program ", program, dim(` of ${axes.join(" × ")}`)),
      html("label", {}, "Line ", line),
      html("button", { id: "show-all", onclick: () => ((program.value = ""), choice.set({ line: null, program: null })) }, "Show all"),
    ),
    html("ul", { class: "legend row" }, Object.entries(PAINTS).map(([name, { label }]) => html("li", {}, swatch(name), label))),
    maps.map((map) => map.node),
  );
  choice.watch("maps", () => {
    if (typed() !== choice.program) program.value = choice.program === null ? "" : programIds(choice.program, launch).join(", ");
    program.setAttribute("aria-invalid", choice.program === null && program.value !== "");
    line.selectedIndex = choice.line ? sites.findIndex((site) => sameLine(site, choice.line)) + 1 || sites.length + 1 : 0;
    for (const map of maps) map.update();
  });
  new ResizeObserver(() => requestAnimationFrame(() => maps.forEach((map) => map.draw()))).observe(card);
  return card;
}
