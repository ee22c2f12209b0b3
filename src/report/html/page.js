// The page: its verdict, and keeping all its parts on what the reader has chosen.

/** What the canvases were last drawn for. */
let drawnFor = "";

/** Shows the state everywhere. */
function show() {
  hideTip();
  // These come first, as they can take room from a canvas.
  showDetail(state.chosen);
  showChanges(state.chosen);
  const widths = plots.map(({ canvas }) => canvas.clientWidth);
  const slice = JSON.stringify([state.x, state.y, [...state.fixed], checkbox("zoom").checked, widths]);
  if (slice !== drawnFor) showSlice();
  drawnFor = slice;
  for (const plot of plots) plot.markChosen();
}

function showSlice() {
  showControls();
  const rivals = rivalPoints();
  for (const { subject } of plots)
    if (subject.view) subject.caption.replaceChildren(...captionOf(subject.view, rivals));
  // The shape of the whole space says nothing of a slice.
  document.querySelectorAll(".remark").forEach((remark) => remark.toggleAttribute("hidden", isSliced()));
  byId("key").textContent = axisKey().join("\n");
  if (!byId("front-box").hidden) showFront();
  redraw();
}

function redraw() {
  hideTip();
  for (const plot of plots) plot.redraw();
}

/** After the reader has changed the state. */
function update() {
  show();
  writeAddress();
}

/** @param {number | null} point */
function choose(point) {
  if (point === null || point >= run.points) return;
  goTo(point);
  update();
}

/** @param {number} point */
function pointButton(point) {
  const button = make("button", [describe(point)], "point");
  button.addEventListener("click", () => choose(point));
  return button;
}

function showVerdict() {
  const { lead, best, groups, rules, caveats } = run.verdict;
  const name = (/** @type {Named} */ { point, description }) => (point === null ? description : pointButton(point));
  byId("verdict").append(lead, ...(best ? [name(best), `: ${best.outcome}`] : []));
  byId("caveats").append(...caveats.map((caveat) => make("p", [caveat])));
  byId("rules").textContent = rules.join(" ");
  const rows = groups.map((winner) => [name(winner), winner.outcome]);
  if (rows.length) fillTable("groups", [], rows);
  const point = best?.point ?? -1;
  if (verified.has(point)) byId("verification").textContent = `The best variant: ${verified.get(point) || "verified"}.`;
  byId("tally").textContent = `${run.tally.join(". Refined: ")}.`;
  byId("left-out").textContent = run.left_out;
}

/** The table of `--refine`, in the verdict's order. */
function showRefined() {
  const [figure, pairs] = [figureNamed(run.verdict.column), [...run.refined]];
  if (!pairs.length || !figure || !mainView) return;
  const [first, last] = pairs[0].map((row) => textOf(run.evaluators, row));
  const earlier = figureNamed(mainView.column);
  /** @param {number} a @param {number} b */
  const byGroup = (a, b) => run.per.map((d) => run.dimensions[d].slots[a] - run.dimensions[d].slots[b]).find(Boolean);
  pairs.sort(([a], [b]) => byGroup(a, b) ?? (mainView.places[a] ?? 0) - (mainView.places[b] ?? 0));
  const rows = pairs.map(([point, row]) => {
    const status = outside.has(point) ? "out of bounds" : textOf(run.statuses, row);
    return [pointButton(point), quantity(figure, row), change(figure, row), quantity(earlier, point), status];
  });
  byId("refined-box").hidden = false;
  byId("refined-heading").textContent = `Refined on ${last}`;
  fillTable(
    "refined",
    ["", `${figure.heading} on ${last}`, "against the original", `${earlier.heading} on ${first}`, ""],
    rows,
  );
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

function listen() {
  for (const id of Object.values(SWITCHES)) checkbox(id).addEventListener("change", update);
  byId("copy").addEventListener("click", () => copyCode(state.chosen ?? 0));
  byId("save").addEventListener("click", () => saveCode(state.chosen ?? 0));
  addEventListener("resize", redraw);
  addEventListener("scroll", hideTip);
  addEventListener("keydown", hideTip, { capture: true });
  darkTheme.addEventListener("change", redraw);
  addEventListener("hashchange", () => {
    readAddress();
    show();
  });
}

function start() {
  showVerdict();
  showRefined();
  byId("space").hidden = run.x === null || run.views.length === 0;
  if (!byId("space").hidden) {
    run.views.forEach(addView);
    showLegends();
  }
  if (run.front && mainView && run.points > 1) addFront();
  showSearch();
  showInputs();
  readAddress();
  show();
  listen();
}

start();
