// The chosen point: its figures, its energy by unit and its C, beside the original's.

/** @param {number} point */
function showDetail(point) {
  const [status, evaluator] = [textOf(run.statuses, point), textOf(run.evaluators, point)];
  byId("detail").hidden = false;
  byId("selected").textContent = `Chosen: ${describe(point)}`;
  const remarks = [
    status === "ok" ? "" : `Status: ${status}.`,
    run.evaluators.distinct.length > 1 ? `Evaluator: ${evaluator}.` : "",
  ];
  byId("note").textContent = [...remarks, textOf(run.notes, point)].filter(Boolean).join(" ");
  showFigures(point);
  showEnergy(point);
  showCode(point);
}

/** @param {Figure} figure @param {number} point */
function besideOriginal(figure, point) {
  return [quantity(figure, point), quantity(figure, originalOf(point)), change(figure, point)];
}

/** @param {number} point */
function showFigures(point) {
  const figures = run.figures.filter((figure) => !run.units.some(([column]) => column === figure.name));
  byId("figures-box").hidden = figures.every((figure) => figure.values[point] === null);
  fillTable(
    "figures",
    ["", "this", "original", "change"],
    figures.map((figure) => [figure.name, ...besideOriginal(figure, point)]),
  );
}

/** @param {number} point */
function showEnergy(point) {
  const original = originalOf(point);
  const units = run.units.map(([column, name]) => ({ name, figure: figureNamed(column) }));
  const measured = units.filter(({ figure }) => figure && figure.values[point] !== null);
  const most = Math.max(...measured.flatMap(({ figure }) => [figure.values[point] ?? 0, figure.values[original] ?? 0]));
  /** @param {Figure} figure @param {number} row @param {string} className */
  const bar = (figure, row, className) => {
    const element = make("div", [], className);
    element.style.width = `${(100 * (figure.values[row] ?? 0)) / (most || 1)}%`;
    return element;
  };
  const rows = measured.map(({ name, figure }) => {
    const bars = make("div", [bar(figure, point, "bar"), bar(figure, original, "bar original")], "bars");
    return [name, ...besideOriginal(figure, point), bars];
  });
  byId("energy-box").hidden = rows.length === 0;
  fillTable("energy", ["", "this", "original", "change", ""], rows);
}

/** @param {string} word */
function shellQuoted(word) {
  return /^[\w.,:=+@%/-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;
}

/**
 * The lines of C to show for a point, if the page has them.
 * @param {Listings} listings @param {number} point
 */
function linesOf(listings, point) {
  const runs = checkbox("show-original").checked ? [0, listings.original_lines] : listings.runs[point];
  return runs?.flatMap((start, i) => (i % 2 === 0 ? listings.lines.slice(start, start + runs[i + 1]) : []));
}

/** @param {number} point */
function showCode(point) {
  const { listings } = run;
  byId("code-box").hidden = !listings || textOf(run.statuses, point) === "illegal";
  if (!listings) return;
  const lines = linesOf(listings, point);
  byId("save").hidden = !lines;
  byId("code-remark").textContent = lines
    ? ""
    : "The page has no C for this point, as it keeps only the best of a large run. This command prints it:";
  if (lines) {
    showLines(lines, listings.lines.slice(0, listings.original_lines));
  } else {
    const words = [...listings.command, ...assignments(point).flatMap((assignment) => ["--at", assignment])];
    byId("code").textContent = words.map(shellQuoted).join(" ");
  }
}

/**
 * Marks the stretch that differs from the original, and scrolls to it.
 * @param {string[]} lines @param {string[]} original
 */
function showLines(lines, original) {
  let [start, end] = [0, lines.length];
  while (start < end && lines[start] === original[start]) start++;
  while (end > start && lines[end - 1] === original[original.length - lines.length + end - 1]) end--;
  const text = (/** @type {string[]} */ part) => part.map((line) => `${line}\n`).join("");
  const changed = make("mark", [text(lines.slice(start, end))]);
  byId("code").replaceChildren(text(lines.slice(0, start)), changed, text(lines.slice(end)));
  byId("code").scrollTop = start < end ? changed.offsetTop - 90 : 0;
}

/** @param {number} point */
function saveCode(point) {
  const link = make("a");
  const name = checkbox("show-original").checked ? "original" : describe(point);
  link.download = `${name.replace(/[^\w=-]+/g, "-").slice(0, 100)}.c`;
  link.href = URL.createObjectURL(new Blob([byId("code").textContent ?? ""], { type: "text/x-c" }));
  link.click();
  URL.revokeObjectURL(link.href);
}
