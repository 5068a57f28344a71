// A kernel's source, with each line's costs and findings beside it.

const COSTS = {
  bytes_loaded: ["Loaded", bytes],
  bytes_stored: ["Stored", bytes],
  arithmetic: ["Arithmetic", short],
  multiply_adds: ["Multiply-adds", short],
};

const TOKENS = /(?<comment>#.*)|(?<literal>"[^"]*"|'[^']*'|\b\d[\w.]*)|(?<keyword>\b(?:def|for|in|if|elif|else|while|with|return|and|or|not)\b)|\w+|./gs;

const holds = (source, place) =>
  source.file === place.file && source.first <= place.line && place.line < source.first + source.lines.length;

function sourceOf(place) {
  return report.sources.filter((source) => holds(source, place)).sort((a, b) => a.lines.length - b.lines.length)[0];
}

function highlighted(text) {
  return [...text.matchAll(TOKENS)].map((token) => {
    const kind = Object.keys(token.groups).find((name) => token.groups[name]);
    return kind ? html("span", { class: kind }, token[0]) : token[0];
  });
}

function level(finding) {
  const sign = finding.level === "error" ? "✖" : "▲";
  return html("span", { class: `level ${finding.level}` }, `${sign} ${finding.level}[${finding.code}]`);
}

function findingBox(finding) {
  const program = finding.program && `in program (${finding.program.join(", ")})`;
  const notes = [program, ...finding.details, finding.hint && `try: ${finding.hint}`].filter(Boolean);
  return html(
    "div",
    { class: `finding ${finding.level}` },
    level(finding), " ", finding.message,
    notes.map((note) => html("div", { class: "dim" }, note)),
  );
}

function sourceCard(kernel, choice) {
  const buffers = kernel.plans.flatMap((plan) => plan.memories).flatMap((memory) => memory.buffers);
  const sites = kernel.maps.flatMap((launch) => launch.sites);
  const blamed = kernel.findings.flatMap((finding) => [finding, ...finding.related]);
  const places = [...kernel.lines, ...sites, ...buffers, ...blamed];
  const columns = Object.keys(COSTS).filter((kind) => kernel.lines.some((line) => line[kind]));
  const totals = Object.fromEntries(columns.map((kind) => [kind, sum(kernel.lines.map((line) => line[kind]))]));
  const rows = [];

  function costCell(place, kind) {
    const count = sum(kernel.lines.filter((line) => sameLine(line, place)).map((line) => line[kind]));
    const cell = html("td", { class: "number cost", title: exact(count) }, count > 0 && COSTS[kind][1](count));
    cell.style.setProperty("--share", `${(100 * count) / totals[kind]}%`);
    return cell;
  }

  function lineRows(place, text) {
    const button = places.some((each) => sameLine(each, place)) &&
      html("button", { class: "link", "aria-label": `Choose ${choice.nameOf(place)}` }, place.line);
    const code = html("td", { class: "code" }, highlighted(text));
    code.style.setProperty("--hang", `${Math.min(text.search(/\S|$/), 24) + 4}ch`); // a wrapped line stays indented
    const row = html(
      "tr",
      button ? { class: "choosable", "data-line": place.line, onclick: () => choice.toggleLine(place) } : {},
      html("td", { class: "number dim" }, button || place.line),
      code,
      columns.map((kind) => costCell(place, kind)),
    );
    if (button) rows.push({ place, row, button });
    const boxes = kernel.findings.filter((finding) => sameLine(finding, place)).map(findingBox);
    return [row, boxes.length > 0 && html("tr", {}, html("td"), html("td", { colspan: columns.length + 1 }, boxes))];
  }

  function listing(source) {
    const headings = columns.map((kind) => html("th", { class: "number" }, COSTS[kind][0]));
    return html(
      "table",
      { class: "listing" },
      html("thead", {}, html("tr", {}, html("th", { class: "number" }, "Line"), html("th", {}, path(source.file)), headings)),
      html("tbody", {}, source.lines.map((text, k) => lineRows({ file: source.file, line: source.first + k }, text))),
    );
  }

  const distinct = new Map([kernel, ...places].map((place) => [`${place.line} ${place.file}`, place]));
  const sources = [...new Set([...distinct.values()].map(sourceOf))].filter(Boolean);
  const card = html(
    "section",
    { class: "card", id: "source" },
    html("h2", {}, "Source ", columns.length > 0 && dim("with counts over all launches")),
    sources.length === 0 && html("p", { class: "note" }, "The source is not in this page."),
    sources.map(listing),
    kernel.findings.filter((finding) => !sourceOf(finding)).map(findingBox),
  );
  choice.watch("source", () => {
    for (const { place, row, button } of rows) {
      button.setAttribute("aria-pressed", row.classList.toggle("chosen", sameLine(place, choice.line)));
    }
  });
  return card;
}
