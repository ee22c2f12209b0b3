"use strict";
// The run's data, and how its figures are put into words.
// A row is an index into the columns: the points come first, then the refined rows and the originals.

/**
 * @typedef {object} Dimension A parameter.
 * @property {string} name
 * @property {string} title With its unit.
 * @property {string[]} labels Its values.
 * @property {string[]} ticks Their short names.
 * @property {string[]} key What those leave out.
 * @property {number[]} slots Each point's value.
 *
 * @typedef {{distinct: string[], indices: number[]}} Texts
 *
 * @typedef {object} Figure
 * @property {string} name
 * @property {string} heading
 * @property {string | null} unit One that takes a prefix.
 * @property {string | null} axis_unit
 * @property {(number | null)[]} values
 * @property {(number | null)[]} more Those of the rows after the points, which are moved into `values`.
 *
 * @typedef {object} View One heatmap. The run has ranked its points, and the page never does.
 * @property {string} column
 * @property {boolean} maximise
 * @property {boolean} is_relative Whether the scores are percentages of the winner's figure.
 * @property {(number | null)[]} scores What the colours show. Less is better.
 * @property {(number | null)[]} places The verdict's order.
 * @property {number[]} outside The points that break a bound.
 * @property {[number, boolean][]} winners Each group's, and whether it beats the original.
 * @property {number[]} limits The scores between the bands.
 * @property {[string, string][]} bands Each band's label and colour.
 * @property {string} ring What a ring stands for.
 * @property {string} remark
 *
 * @typedef {object} Listings
 * @property {string[]} lines The original's, then those that only variants have.
 * @property {number | null} original_lines
 * @property {[number, number[]][]} runs Each point that has C, with the start and the length of each run of lines.
 * @property {Texts} flags For each of `runs`.
 * @property {string[]} command
 * @property {boolean} are_all_verified
 *
 * @typedef {{point: number | null, description: string, outcome: string}} Named
 *
 * @typedef {object} Verdict
 * @property {string} column
 * @property {string} lead
 * @property {Named | null} best
 * @property {Named[]} groups
 * @property {string[]} rules
 * @property {string[]} caveats
 *
 * @typedef {object} Run
 * @property {string} name
 * @property {Verdict} verdict
 * @property {string[]} tally Of the first round, and of the refined points.
 * @property {string | null} left_out
 * @property {number} points
 * @property {number} detailed The points from here on have only the figures that are drawn.
 * @property {Dimension[]} dimensions
 * @property {number | null} x
 * @property {number | null} y
 * @property {number[]} per The dimensions that make groups.
 * @property {number[]} originals For each point and refined row, its original's row or -1.
 * @property {[number, number][]} refined Each refined point, with its refined row.
 * @property {Texts} statuses
 * @property {Texts} notes
 * @property {Texts} evaluators
 * @property {Figure[]} figures
 * @property {string[]} units The columns that are parts of the energy.
 * @property {[string, number][]} event_cycles
 * @property {View[]} views
 * @property {[string, boolean][] | null} front Its two columns, and whether most is best.
 * @property {Listings | null} listings
 * @property {[number, string][]} verified The points that were run beside the original, and what that showed.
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
for (const figure of run.figures)
  figure.values = [...allPoints.map((point) => figure.values[point] ?? null), ...figure.more];
const refinedRows = new Map(run.refined);
const outside = new Set(run.views.flatMap((view) => view.outside));
/** That of the objective, which ranks the points where no other view is meant. */
const mainView = run.views.find((view) => view.column === run.verdict.column) ?? run.views[0];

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
  // Most knobs of `tune` are off at any one point, and would hide those that are on.
  const set = run.dimensions.filter((dimension) => labelOf(dimension, point));
  const named = run.dimensions.length - set.length > 2 ? set : run.dimensions;
  const pairs = named.map((dimension) => `${dimension.name}=${labelOf(dimension, point) || "(none)"}`);
  return pairs.join(" ") || "the variant";
}

/**
 * The row of the original with the same settings, or -1, at which every column is empty.
 * @param {number} row
 */
function originalOf(row) {
  return run.originals[row] ?? -1;
}

/**
 * The row whose figures count: the refined one, if it has `figure`.
 * @param {number} point @param {Figure} [figure]
 */
function lastRow(point, figure) {
  const row = refinedRows.get(point);
  return row === undefined || figure?.values[row] === null ? point : row;
}

/**
 * The first of `points` in the verdict's order, or null if there is none.
 * @param {View | undefined} view @param {number[]} points
 */
function leaderOf(view, points) {
  const place = (/** @type {number} */ point) => view?.places[point] ?? Infinity;
  return points.length === 0 ? null : points.reduce((best, point) => (place(point) < place(best) ? point : best));
}

/** @param {string} name @param {Blob} content */
function download(name, content) {
  const link = make("a");
  link.download = name.replace(/[^\w=.-]+/g, "-").slice(-120);
  link.href = URL.createObjectURL(content);
  link.click();
  URL.revokeObjectURL(link.href);
}

/** @param {number} value */
function prefixFor(value) {
  const thousands = value === 0 ? 0 : Math.min(5, Math.max(-6, Math.floor(Math.log10(Math.abs(value)) / 3)));
  const prefix = ["a", "f", "p", "n", "µ", "m", "", "k", "M", "G", "T", "P"][thousands + 6];
  return { size: 1000 ** thousands, prefix };
}

/** @param {string | null} unit @param {number} value */
function amount(unit, value) {
  if (unit === null) return Number.isInteger(value) ? value.toLocaleString("en") : value.toPrecision(4);
  const { size, prefix } = prefixFor(value);
  return `${(value / size).toPrecision(4)} ${prefix}${unit}`;
}

/** @param {Figure} figure @param {number} row */
function quantity(figure, row) {
  const value = figure.values[row] ?? null;
  return value === null ? "–" : amount(figure.unit, value);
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
