"use strict";
// The run's data, and how its figures are put into words.
// A row is an index into the columns: the points come first, then the originals.

/**
 * @typedef {{name: string, labels: string[], slots: number[]}} Dimension
 * @typedef {{distinct: string[], indices: number[]}} Texts
 * @typedef {{name: string, heading: string, unit: string | null, values: (number | null)[]}} Figure
 *
 * @typedef {object} View One heatmap.
 * @property {string} column
 * @property {boolean} maximise
 * @property {boolean} is_relative Whether the scores are percentages of the best.
 * @property {(number | null)[]} scores Less is better.
 * @property {number[]} limits The scores between the bands.
 * @property {[string, string][]} bands Each band's label and colour.
 * @property {number[]} winners The best point of each group of rivals.
 * @property {number | null} best
 * @property {string} remark
 *
 * @typedef {object} Listings
 * @property {string[]} lines The original's, then those that only variants have.
 * @property {number} original_lines
 * @property {(number[] | null)[]} runs For each point, the start and the length of each run of lines.
 * @property {string[]} command
 *
 * @typedef {{delay: string, points: number[], correlation: number | null}} Front
 *
 * @typedef {object} Run
 * @property {string} name
 * @property {number} points
 * @property {Dimension[]} dimensions
 * @property {number | null} x
 * @property {number | null} y
 * @property {(string | null)[][]} originals The values of their parameters.
 * @property {Texts} statuses
 * @property {Texts} notes
 * @property {Texts} evaluators
 * @property {Figure[]} figures
 * @property {[string, string][]} units The column and the name of each unit's energy.
 * @property {View[]} views
 * @property {{point: number, column: string, changes: string[]} | null} best
 * @property {Front | null} front
 * @property {Listings | null} listings
 * @property {string[]} findings
 * @property {[string, number[]][]} pictures The name and the bytes of each PNG file.
 * @property {[string, string][]} inputs
 */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function checkbox(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * An element. Strings among its children are text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {(string | Node)[]} children
 */
function make(tag, children = [], className = "") {
  const element = document.createElement(tag);
  element.className = className;
  for (const child of children) element.append(child);
  return element;
}

/**
 * @param {string} id
 * @param {string[]} header
 * @param {(string | Node)[][]} rows
 */
function fillTable(id, header, rows) {
  const lines = rows.map((cells) =>
    make(
      "tr",
      cells.map((cell) => make("td", [cell])),
    ),
  );
  byId(id).replaceChildren(
    make(
      "tr",
      header.map((cell) => make("th", [cell])),
    ),
    ...lines,
  );
}

/** @type {Run} */
const run = JSON.parse(byId("data").textContent ?? "");
const allPoints = Array.from({ length: run.points }, (_, point) => point);

/** @param {string} name */
function figureNamed(name) {
  return /** @type {Figure} */ (run.figures.find((figure) => figure.name === name));
}

/** @param {Texts} texts @param {number} row */
function textOf(texts, row) {
  return texts.distinct[texts.indices[row]];
}

/** @param {Dimension} dimension @param {number} point */
function labelOf(dimension, point) {
  return dimension.labels[dimension.slots[point]];
}

/** @param {number} point */
function assignments(point) {
  return run.dimensions.map((dimension) => `${dimension.name}=${labelOf(dimension, point)}`);
}

/** @param {number} point */
function describe(point) {
  return assignments(point).join(" ") || "the variant";
}

/**
 * The row of the original with the same settings, or -1, at which every column is empty.
 * @param {number} point
 */
function originalOf(point) {
  const labels = run.dimensions.map((dimension) => labelOf(dimension, point));
  const index = run.originals.findIndex((values) => values.every((value, d) => value === null || value === labels[d]));
  return index < 0 ? -1 : run.points + index;
}

/** @param {number} value */
function prefixFor(value) {
  const thousands = value === 0 ? 0 : Math.min(5, Math.max(-6, Math.floor(Math.log10(Math.abs(value)) / 3)));
  const prefix = ["a", "f", "p", "n", "µ", "m", "", "k", "M", "G", "T", "P"][thousands + 6];
  return { size: 1000 ** thousands, prefix };
}

/** @param {Figure} figure @param {number} row */
function quantity(figure, row) {
  const value = figure.values[row] ?? null;
  if (value === null) return "–";
  if (figure.unit === null) return Number.isInteger(value) ? value.toLocaleString("en") : value.toPrecision(4);
  const { size, prefix } = prefixFor(value);
  return `${(value / size).toPrecision(4)} ${prefix}${figure.unit}`;
}

/**
 * A point's figure against its original's: "−12.5%", "×3.0", or nothing.
 * @param {Figure} figure @param {number} point
 */
function change(figure, point) {
  const [value, base] = [figure.values[point], figure.values[originalOf(point)]];
  if (value === null || !base || value === base) return "";
  const share = (value - base) / Math.abs(base);
  if (share >= 1 && base > 0) return `×${(value / base).toFixed(1)}`;
  return `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}%`;
}
