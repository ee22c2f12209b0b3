// The page: its summary, its controls, and what the pointer and the keys do.

/** More rings than this would hide the cells. */
const MOST_MARKS = 24;
const MOST_FRONT_ROWS = 200;
const MOST_OPTIONS = 1000;

/** What the reader has chosen. `fixed` holds a slot for each dimension that is fixed. */
const state = {
  x: run.x,
  y: run.y,
  chosen: run.best?.point ?? 0,
  fixed: /** @type {Map<number, number>} */ (new Map()),
};

/** A canvas that draws points, and keeps its picture so that choosing one redraws only the mark. */
class Plot {
  /** @param {HTMLCanvasElement} canvas @param {() => Drawing} draw @param {View | null} view */
  constructor(canvas, draw, view) {
    this.canvas = canvas;
    this.draw = draw;
    this.picture = make("canvas");
    /** @type {Drawing | null} */
    this.drawing = null;
    const pointUnder = (/** @type {MouseEvent} */ event) => this.drawing?.pointAt(event.offsetX, event.offsetY) ?? null;
    canvas.addEventListener("mousemove", (event) => showTip(event, pointUnder(event), view));
    canvas.addEventListener("mouseleave", (event) => showTip(event, null, view));
    canvas.addEventListener("click", (event) => choose(pointUnder(event)));
  }

  redraw() {
    if (this.canvas.clientWidth === 0) return;
    this.drawing = this.draw();
    Object.assign(this.picture, { width: this.canvas.width, height: this.canvas.height });
    this.picture.getContext("2d")?.drawImage(this.canvas, 0, 0);
    this.markChosen();
  }

  markChosen() {
    if (!this.drawing) return;
    const [pen, width, height] = [
      this.canvas.getContext("2d"),
      this.canvas.width / devicePixelRatio,
      this.canvas.height / devicePixelRatio,
    ];
    pen?.clearRect(0, 0, width, height);
    pen?.drawImage(this.picture, 0, 0, width, height);
    mark(this.canvas, this.drawing.placeOf(state.chosen), "chosen");
  }
}

/** @type {Plot[]} */
const plots = [];

function redraw() {
  for (const plot of plots) plot.redraw();
}

/** @param {number | null} point */
function choose(point) {
  if (point === null || point >= run.points) return;
  state.chosen = point;
  showDetail(point);
  for (const plot of plots) plot.markChosen();
}

/** @param {number} point */
function pointButton(point) {
  const button = make("button", [describe(point)], "point");
  button.addEventListener("click", () => choose(point));
  return button;
}

/** @param {MouseEvent} event @param {number | null} row @param {View | null} hovered */
function showTip(event, row, hovered) {
  const tip = byId("tip");
  tip.hidden = row === null;
  if (row === null) return;
  const status = textOf(run.statuses, row);
  const figures = run.views.map((view) => {
    const [figure, score] = [figureNamed(view.column), view.scores[row]];
    const share =
      view === hovered && view.is_relative && score
        ? ` (${(view.maximise ? 1e4 / score : score).toFixed(1)}% of the best)`
        : "";
    return `${figure.heading}: ${quantity(figure, row)}${share}`;
  });
  const outcome = status === "ok" || status === "original" ? figures : [status, textOf(run.notes, row).slice(0, 300)];
  tip.textContent = [row < run.points ? describe(row) : "the original", ...outcome].join("\n");
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${event.clientY + (event.clientY + tip.offsetHeight + 20 > innerHeight ? -tip.offsetHeight - 10 : 16)}px`;
}

/** @param {Figure} figure @param {number} point */
function outcomeOf(figure, point, against = "") {
  const gain = change(figure, point);
  return `: ${quantity(figure, point)}${gain && ` (${gain}${against})`}`;
}

function showSummary() {
  const count = (/** @type {string} */ status) =>
    allPoints.filter((point) => textOf(run.statuses, point) === status).length;
  const counts = run.statuses.distinct
    .filter((status) => status !== "original")
    .map((status) => `${count(status).toLocaleString("en")} ${status}`);
  const evaluators = run.evaluators.distinct.filter(Boolean).join(", ");
  byId("tally").textContent = `Points: ${counts.join(", ") || "none"}.${evaluators && ` Evaluator: ${evaluators}.`}`;
  if (!run.best)
    return byId("verdict").append(
      run.views.some((view) => view.best !== null) ? "No point was named best." : "No point has a result.",
    );
  const [{ point, changes }, figure] = [run.best, figureNamed(run.best.column)];
  const name = figure.heading === figure.name ? figure.name : figure.heading.toLowerCase();
  byId("verdict").append(
    `The best by ${name} is `,
    pointButton(point),
    outcomeOf(figure, point, " against the original"),
  );
  byId("changes-box").hidden = changes.length === 0;
  byId("changes-heading").textContent = "What the best variant changed";
  byId("changes").append(...changes.map((sentence) => make("li", [sentence])));
}

/** The points with the fixed values. */
function visiblePoints() {
  const fixed = [...state.fixed].filter(([d]) => d !== state.x && d !== state.y);
  return allPoints.filter((point) => fixed.every(([d, slot]) => run.dimensions[d].slots[point] === slot));
}

/** @param {HTMLCanvasElement} canvas @param {View} view */
function drawView(canvas, view) {
  const [points, across] = [visiblePoints(), run.dimensions[state.x ?? 0]];
  const drawing =
    state.y === null
      ? drawLine(canvas, view, points, across)
      : drawHeatmap(canvas, view, points, across, run.dimensions[state.y]);
  const visible = new Set(points);
  const winners = view.winners.filter((point) => visible.has(point));
  for (const point of winners.length > MOST_MARKS ? [] : winners) mark(canvas, drawing.placeOf(point), "best");
  return drawing;
}

/**
 * The arrow keys choose the next cell that has a point.
 * @param {KeyboardEvent} event @param {View} view
 */
function move(event, view) {
  const isAcross = ["ArrowLeft", "ArrowRight"].includes(event.key);
  const [along, held] = isAcross ? [state.x, state.y] : [state.y, state.x];
  if (!event.key.startsWith("Arrow") || along === null) return;
  event.preventDefault();
  const [{ slots }, sign] = [run.dimensions[along], ["ArrowRight", "ArrowUp"].includes(event.key) ? 1 : -1];
  const isInLine = (/** @type {number} */ point) =>
    held === null || run.dimensions[held].slots[point] === run.dimensions[held].slots[state.chosen];
  const { found } = leaders(
    view,
    visiblePoints().filter(isInLine),
    (point) => sign * (slots[point] - slots[state.chosen]),
  );
  const distance = [...found.keys()].reduce((least, steps) => (steps > 0 ? Math.min(least, steps) : least), Infinity);
  choose(found.get(distance) ?? null);
}

/** @param {View} view */
function addView(view) {
  const [figure, canvas] = [figureNamed(view.column), make("canvas")];
  const best =
    view.best === null
      ? ["No point has this figure."]
      : ["Best at ", pointButton(view.best), outcomeOf(figure, view.best)];
  const caption = make("figcaption", [make("h3", [figure.heading]), make("p", best)]);
  byId("maps").append(make("figure", [caption, canvas, make("p", [view.remark], "muted")]));
  canvas.tabIndex = 0;
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", `${figure.heading} at each point. The arrow keys choose a point.`);
  canvas.addEventListener("keydown", (event) => move(event, view));
  plots.push(new Plot(canvas, () => drawView(canvas, view), view));
}

function showLegends() {
  /** @param {string} label @param {string} className */
  const entry = (label, className, colour = "") => {
    const swatch = make("i", [], className);
    swatch.style.backgroundColor = colour;
    return make("span", [swatch, label]);
  };
  const firstRelative = run.views.find((view) => view.is_relative);
  for (const view of run.views.filter((view) => view === firstRelative || !view.is_relative)) {
    const title = view.is_relative ? "Relative to the best:" : `${figureNamed(view.column).heading}:`;
    byId("legends").append(
      make("div", [title, ...view.bands.map(([label, colour]) => entry(label, "", colour))], "legend"),
    );
  }
  const marks = [
    entry("best", "ring"),
    entry("chosen", "chosen"),
    entry("no result", "cross"),
    entry("not evaluated", "hatch"),
  ];
  byId("legends").append(
    make(
      "div",
      [...marks, make("span", ["Hover for values; click a point for its counters and its C."], "muted")],
      "legend",
    ),
  );
}

/**
 * @param {string} label @param {[number, string][]} options @param {number} value
 * @param {(value: number) => void} set
 */
function menu(label, options, value, set) {
  const select = make(
    "select",
    options.map(([key, text]) => new Option(text, String(key), false, key === value)),
  );
  select.addEventListener("change", () => {
    set(Number(select.value));
    showControls();
    redraw();
    byId("controls")
      .querySelectorAll("select")
      .forEach((other) => other.name === label && other.focus());
  });
  select.name = label;
  return make("label", [`${label} `, select]);
}

/** With more than two parameters, the reader picks the axes and fixes the rest. */
function showControls() {
  const varying = [...run.dimensions.entries()].filter(([, dimension]) => dimension.labels.length > 1);
  const { x, y } = state;
  if (varying.length < 3 || x === null || y === null) return;
  /** @type {[number, string][]} */
  const names = varying.map(([d, dimension]) => [d, dimension.name]);
  const rest = varying
    .filter(([d]) => d !== x && d !== y)
    .map(([d, { name, labels }]) => {
      const fix = (/** @type {number} */ slot) => void (slot < 0 ? state.fixed.delete(d) : state.fixed.set(d, slot));
      return menu(
        `${name} =`,
        [[-1, "best of all"], ...labels.slice(0, MOST_OPTIONS).entries()],
        state.fixed.get(d) ?? -1,
        fix,
      );
    });
  byId("controls").replaceChildren(
    menu("Across", names, x, (d) => Object.assign(state, { x: d, y: d === y ? x : y })),
    menu("Up", names, y, (d) => Object.assign(state, { y: d, x: d === x ? y : x })),
    ...rest,
  );
}

/** @param {Front} front */
function showFront(front) {
  const [canvas, figures] = [
    /** @type {HTMLCanvasElement} */ (byId("front")),
    [figureNamed(front.delay), figureNamed("energy_j")],
  ];
  const delay = figures[0].heading.toLowerCase();
  const gist =
    front.points.length === 1
      ? `One point (blue) is the best in both ${delay} and energy.`
      : `Among ${front.points.length} points (blue), less energy costs more ${delay}.`;
  const correlation =
    front.correlation === null
      ? ""
      : ` Over all points, the two have a correlation of ${front.correlation.toFixed(3)}.`;
  byId("front-box").hidden = false;
  byId("front-remark").textContent = `${gist}${correlation}${run.originals.length ? " The original is black." : ""}`;
  const rows = front.points
    .slice(0, MOST_FRONT_ROWS)
    .map((point) => [pointButton(point), ...figures.map((figure) => quantity(figure, point))]);
  fillTable("front-points", ["", ...figures.map((figure) => figure.heading)], rows);
  const plot = new Plot(canvas, () => drawFront(canvas, front, checkbox("zoom").checked), null);
  checkbox("zoom").addEventListener("change", () => plot.redraw());
  plots.push(plot);
}

function showSearch() {
  byId("findings").textContent = run.findings.join("\n");
  byId("pictures-box").hidden = run.pictures.length === 0;
  for (const [name, bytes] of run.pictures) {
    const src = URL.createObjectURL(new Blob([new Uint8Array(bytes)], { type: "image/png" }));
    byId("pictures").append(Object.assign(make("img"), { src, alt: name }));
  }
}

function showInputs() {
  byId("inputs-box").hidden = run.inputs.length === 0;
  for (const [name, text] of run.inputs) {
    byId("inputs").append(make("dt", [name]), make("dd", [make(text.trim().includes("\n") ? "pre" : "code", [text])]));
  }
}

function start() {
  showSummary();
  byId("space").hidden = run.x === null || run.views.length === 0;
  if (!byId("space").hidden) run.views.forEach(addView);
  showLegends();
  showControls();
  if (run.front && run.points > 1) showFront(run.front);
  showSearch();
  showInputs();
  choose(state.chosen);
  redraw();
  checkbox("show-original").addEventListener("change", () => showCode(state.chosen));
  byId("save").addEventListener("click", () => saveCode(state.chosen));
  addEventListener("resize", redraw);
}

start();
