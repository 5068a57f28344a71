"use strict";

// Strings become text nodes, so nothing from a report is ever read as HTML.

const report = JSON.parse(document.getElementById("report").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const refill = (node, ...children) => (node.replaceChildren(), fill(node, {}, children));
const link = (text, onclick) => html("button", { class: "link", onclick }, text);
const dim = (...children) => html("span", { class: "dim" }, children);

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const exact = (number) => number.toLocaleString("en-US");
const counted = (count, noun, plural = `${noun}s`) => `${exact(count)} ${count === 1 ? noun : plural}`;

function scaled(number, base, units) {
  let step = 0;
  for (; number >= base && step < units.length - 1; step++) number /= base;
  return `${Number(number.toFixed(number < 100 ? 1 : 0))}${units[step]}`;
}

const bytes = (number) => scaled(number, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
const short = (number) => scaled(number, 1000, ["", " k", " M", " G", " T"]);

const path = (file) => (file.startsWith(`${report.root}/`) ? file.slice(report.root.length + 1) : file);
const sameLine = (one, other) => Boolean(one && other) && one.line === other.line && one.file === other.file;

/** The line and the program that the reader has chosen in one kernel. */
class Choice {
  line = null;
  program = null;
  #watchers = new Map();

  constructor(kernel) {
    this.kernel = kernel;
  }

  /** Calls `watcher` now, and at each change. It replaces the watcher of the same name. */
  watch(name, watcher) {
    this.#watchers.set(name, watcher);
    watcher();
  }

  set(changes) {
    Object.assign(this, changes);
    for (const watcher of this.#watchers.values()) watcher();
  }

  toggleLine(place) {
    this.set({ line: sameLine(this.line, place) ? null : place });
  }

  nameOf(place) {
    return place.file === this.kernel.file ? `line ${place.line}` : `${path(place.file)}:${place.line}`;
  }
}
