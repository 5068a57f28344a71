// Puts the page together: the findings, and one kernel at a time.

/** Gives each kernel its findings. A function that has findings and no counts gets an entry of its own. */
function kernelsWithFindings() {
  const kernels = report.kernels.map((kernel) => ({ ...kernel, findings: [] }));
  for (const finding of report.findings) {
    const outermost = finding.callers.at(-1) ?? finding;
    const isHome = (kernel) => kernel.file === outermost.file && sourceOf(kernel) === sourceOf(outermost);
    let home = kernels.find((kernel) => kernel.name === outermost.function && isHome(kernel));
    if (!home) {
      const { file, line } = outermost;
      kernels.push((home = { name: outermost.function, file, line, lines: [], plans: [], maps: [], findings: [] }));
    }
    home.findings.push(finding);
  }
  return kernels;
}

function facts(kernel) {
  const between = (least, most) => [...new Set([least, most].map((each) => exact(Number(each.toFixed(2)))))].join(" to ");
  const programs = (per) => between(kernel.least_programs / per, kernel.most_programs / per);
  const hasGrid = kernel.launches > 0 && kernel.dialect !== "pypto";
  const fullest = kernel.plans.flatMap((plan) => plan.memories).sort((a, b) => b.peak / b.capacity - a.peak / a.capacity)[0];
  const costs = Object.entries(COSTS).map(([kind, [label, format]]) => {
    const total = sum(kernel.lines.map((line) => line[kind]));
    return total > 0 && [label, format(total)];
  });
  const pairs = [
    ["Launches", exact(kernel.launches)],
    hasGrid && ["Programs", programs(1)],
    hasGrid && [`Programs per core, on ${kernel.cores} cores`, programs(kernel.cores)],
    ...costs,
    fullest && [`Peak ${fullest.space}`, fullness(fullest)],
    ["Chip", kernel.chip],
  ];
  return html("dl", { class: "facts" }, pairs.filter(Boolean).map(([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value))));
}

function launchName(launch) {
  return `${launch.number}: grid ${gridAxes(launch).join(" × ")}${launch.has_faults ? ", with faults" : ""}`;
}

function largestPlan(kernel) {
  const load = (plan) => Math.max(0, ...plan.memories.map((memory) => memory.peak / memory.capacity));
  return [...kernel.plans].sort((a, b) => load(b) - load(a))[0];
}

class Page {
  kernels = kernelsWithFindings();
  view = html("div");
  kernelMenu = html(
    "select",
    { id: "kernel", onchange: () => this.show(this.kernels[this.kernelMenu.selectedIndex]) },
    this.kernels.map((kernel) => html("option", {}, `${kernel.name} (${path(kernel.file)}:${kernel.line})`)),
  );
  launchMenu = html("select", { id: "launch", onchange: () => this.showLaunch() });
  launchLabel = html("label", {}, "Launch ", this.launchMenu);
  about = html("div");

  constructor() {
    const chooser = html("div", { class: "row" }, html("label", {}, html("b", {}, "Kernel "), this.kernelMenu), this.launchLabel);
    const hasKernels = this.kernels.length > 0;
    document.body.append(
      this.header(),
      html("main", {}, this.findings(), hasKernels && html("section", { class: "card", id: "about" }, chooser, this.about), this.view),
    );
    if (hasKernels) this.show(this.kernels[0]);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => hasKernels && this.showLaunch());
  }

  header() {
    const leftOut = Object.entries(report.left_out).map(([what, count]) => `${exact(count)} ${what}`).join(", ");
    const notes = [
      report.script_status === null && "The run had not ended when this page was written.",
      report.script_status && `The run ended with status ${report.script_status}. This is what was seen up to then.`,
      leftOut && `Summarised to stay under 5 MB. Left out: ${leftOut}. The JSON report has them all.`,
      report.kernels.length === 0 && "No launch was counted. Costs, memory and maps come from `ascendcore explain` and `pytest --ascend-explain`.",
    ];
    return html(
      "header",
      {},
      html(
        "div",
        { class: "row" },
        html("h1", {}, "ascendcore"),
        html("b", { id: "totals" }, `${counted(report.errors, "error")}, ${counted(report.warnings, "warning")}`),
        dim("Counted on a CPU. Nothing here is a time."),
      ),
      notes.filter(Boolean).map((note) => html("p", { class: "note" }, note)),
    );
  }

  findings() {
    const item = (finding) =>
      html("li", {}, level(finding), " ", link(`${path(finding.file)}:${finding.line}`, () => this.goTo(finding)), " ", finding.message);
    return report.findings.length > 0 &&
      html("section", { class: "card", id: "findings", "aria-label": "Findings" }, html("ul", {}, report.findings.map(item)));
  }

  goTo(finding) {
    const kernel = this.kernels.find((each) => each.findings.includes(finding));
    if (kernel !== this.choice.kernel) this.show(kernel);
    this.choice.set({ line: finding });
    this.view.querySelector("#source .chosen button")?.focus();
  }

  show(kernel) {
    this.choice = new Choice(kernel);
    this.kernelMenu.selectedIndex = this.kernels.indexOf(kernel);
    refill(this.launchMenu, kernel.maps.map((launch) => html("option", {}, launchName(launch))));
    this.launchLabel.hidden = kernel.maps.length === 0;
    this.showLaunch();
  }

  showLaunch() {
    const { choice } = this;
    const { kernel } = choice;
    const launch = kernel.maps[this.launchMenu.selectedIndex];
    const plan = launch ? kernel.plans[launch.plan] : largestPlan(kernel);
    const scalars = Object.entries(launch?.scalars ?? {}).map(([name, value]) => `${name}=${value}`).join(", ");
    const isSampled = kernel.launches > kernel.maps.length;
    choice.program = null;
    refill(
      this.about,
      scalars && html("p", { class: "mono dim" }, scalars),
      kernel.chip && facts(kernel),
      isSampled && html("p", { class: "note" }, `Summarised: ${exact(kernel.maps.length)} of ${counted(kernel.launches, "launch", "launches")} have maps. The counts cover them all.`),
    );
    const left = html("div", {}, sourceCard(kernel, choice), plan && memoryCard(plan, choice));
    refill(this.view, launch ? html("div", { class: "columns" }, left, mapsCard(launch, choice)) : left);
    choice.set({}); // now that the maps have a width
  }
}

new Page();
