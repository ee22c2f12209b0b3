// Heatmaps and scatter plots on canvases.

/**
 * @typedef {object} Axis
 * @property {string} name
 * @property {(value: number) => number} share How far along a value lies, from 0 to 1.
 * @property {(length: number) => [number, string][]} ticks The labelled values on so many pixels.
 *
 * @typedef {object} Drawing What a canvas shows.
 * @property {(point: number) => [number, number] | null} placeOf
 * @property {(x: number, y: number) => number | null} pointAt
 *
 * @typedef {{point: number, x: number, y: number, colour: string, radius: number}} Dot
 */

const [INK, ACCENT, CHOSEN, BLUE] = ["#1a1a1a", "#d53e00", "#d000d0", "#0b62a4"];
const LETTER_WIDTH = 7;
const LONGEST_LABEL = 14;
/** How many pixels from a dot the pointer still means it. */
const REACH = 12;

/**
 * The least of 1, 2, 5, 10, 20 and so on that is no less than `rough`.
 * @param {number} rough
 */
function roundStep(rough) {
  const decade = 10 ** Math.floor(Math.log10(rough));
  return decade * ([1, 2, 5].find((multiple) => multiple * decade >= rough) ?? 10);
}

/** @param {Dimension} dimension @param {boolean} isUpright @returns {Axis} */
function slotAxis({ name, labels }, isUpright) {
  const short = labels.map((label) =>
    label.length > LONGEST_LABEL ? `${label.slice(0, 6)}…${label.slice(-7)}` : label || "(none)",
  );
  const pitch = isUpright ? 16 : 10 + LETTER_WIDTH * short.reduce((most, label) => Math.max(most, label.length), 0);
  const countsUp = labels.every((label, slot) => Number(label) === Number(labels[0]) + slot);
  return {
    name,
    share: (slot) => (slot + 0.5) / labels.length,
    ticks(length) {
      const rough = Math.max(1, (labels.length * pitch) / length);
      const [step, first] = countsUp ? [roundStep(rough), Number(labels[0])] : [Math.ceil(rough), 0];
      return [...short.entries()].filter(([slot]) => (first + slot) % step === 0);
    },
  };
}

/**
 * An axis that holds all of `values`.
 * @param {Figure} figure @param {number[]} values @returns {Axis}
 */
function linearAxis(figure, values) {
  const [least, most] = [
    values.reduce((a, b) => Math.min(a, b), Infinity),
    values.reduce((a, b) => Math.max(a, b), -Infinity),
  ];
  const room = 0.06 * (most - least || Math.abs(most) || 1);
  const [low, high] = [least - room, most + room];
  const { size, prefix } = prefixFor(Math.max(Math.abs(least), Math.abs(most)));
  return {
    name: figure.unit ? `${figure.heading} (${prefix}${figure.unit})` : figure.heading,
    share: (value) => (value - low) / (high - low),
    ticks(length) {
      const step = roundStep((high - low) / Math.max(2, length / 50));
      const values = Array.from(
        { length: Math.ceil((high - low) / step) + 1 },
        (_, i) => (Math.ceil(low / step) + i) * step,
      );
      return values
        .filter((value) => value <= high)
        .map((value) => [
          value,
          `${Number((value / size).toPrecision(7))} ${figure.unit || !value ? "" : prefix}`.trim(),
        ]);
    },
  };
}

/** A cleared canvas with two axes. */
class Frame {
  /** @param {HTMLCanvasElement} canvas @param {Axis} x @param {Axis} y */
  constructor(canvas, x, y) {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.ratio = devicePixelRatio;
    this.x = x;
    this.y = y;
    this.top = 10;
    this.height = height - 50;
    this.left = 30 + LETTER_WIDTH * Math.max(1, ...y.ticks(this.height).map(([, label]) => label.length));
    this.width = Math.max(20, width - this.left - 14);
  }

  /**
   * The pixel of a pair of values.
   * @param {number} x @param {number} y @returns {[number, number]}
   */
  at(x, y) {
    return [this.left + this.x.share(x) * this.width, this.top + (1 - this.y.share(y)) * this.height];
  }

  drawAxes() {
    const { pen, left, top, width, height } = this;
    Object.assign(pen, { fillStyle: INK, strokeStyle: INK, lineWidth: 1, font: "12px system-ui, sans-serif" });
    Object.assign(pen, { textAlign: "right", textBaseline: "middle" });
    pen.strokeRect(left - 0.5, top - 0.5, width + 1, height + 1);
    for (const [value, label] of this.y.ticks(height)) {
      const y = Math.round(this.at(0, value)[1]);
      pen.fillRect(left - 4, y, 4, 1);
      pen.fillText(label, left - 7, y);
    }
    pen.textAlign = "center";
    for (const [value, label] of this.x.ticks(width)) {
      const x = Math.round(this.at(value, 0)[0]);
      pen.fillRect(x, top + height, 1, 4);
      pen.fillText(label, x, top + height + 13);
    }
    pen.fillText(this.x.name, left + width / 2, top + height + 31);
    pen.rotate(-Math.PI / 2);
    pen.fillText(this.y.name, -(top + height / 2), 8);
    pen.rotate(Math.PI / 2);
  }

  hatch() {
    const { pen, left, top, width, height } = this;
    pen.fillStyle = "#eee";
    pen.fillRect(left, top, width, height);
    pen.beginPath();
    for (let reach = 0; reach < width + height; reach += 6) {
      pen.moveTo(left + Math.max(0, reach - height), top + Math.min(reach, height));
      pen.lineTo(left + Math.min(reach, width), top + Math.max(0, reach - width));
    }
    pen.strokeStyle = "#bbb";
    pen.stroke();
  }

  /**
   * The box of a pair of slots, on whole device pixels.
   * @param {number} x @param {number} y @returns {[number, number, number, number]}
   */
  cell(x, y) {
    const { ratio } = this;
    const snap = (/** @type {number} */ pixel) => Math.round(pixel * ratio) / ratio;
    const [from, to] = [this.at(x - 0.5, y + 0.5), this.at(x + 0.5, y - 0.5)];
    const [left, top] = [snap(from[0]), snap(from[1])];
    return [left, top, Math.max(snap(to[0]) - left, 1), Math.max(snap(to[1]) - top, 1)];
  }
}

/** @param {CanvasRenderingContext2D} pen @param {[number, number, number, number]} box */
function crossOut(pen, [left, top, width, height]) {
  pen.fillStyle = "#f5cfc0";
  pen.fillRect(left, top, width, height);
  const [x, y, arm] = [left + width / 2, top + height / 2, Math.min(width, height, 10) / 2];
  pen.beginPath();
  for (const side of [-arm, arm]) {
    pen.moveTo(x - arm, y - side);
    pen.lineTo(x + arm, y + side);
  }
  pen.strokeStyle = ACCENT;
  pen.stroke();
}

/**
 * A ring or a square with a white halo.
 * @param {HTMLCanvasElement} canvas @param {[number, number] | null} place @param {"best" | "chosen"} kind
 */
function mark(canvas, place, kind) {
  if (!place) return;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.beginPath();
  if (kind === "best") pen.arc(...place, 6, 0, 2 * Math.PI);
  else pen.rect(place[0] - 9, place[1] - 9, 18, 18);
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 4 }).stroke();
  Object.assign(pen, { strokeStyle: kind === "best" ? ACCENT : CHOSEN, lineWidth: 2 }).stroke();
}

/** @param {View} view @param {number} score */
function colourOf(view, score) {
  return view.bands[view.limits.filter((limit) => limit <= score).length][1];
}

/**
 * The best of `points` for each key.
 * @param {View} view @param {number[]} points @param {(point: number) => number} keyOf
 */
function leaders(view, points, keyOf) {
  const badness = (/** @type {number} */ point) => view.scores[point] ?? Number.MAX_VALUE;
  /** @type {Map<number, number>} */
  const found = new Map();
  for (const point of points) {
    const rival = found.get(keyOf(point));
    if (rival === undefined || badness(point) < badness(rival)) found.set(keyOf(point), point);
  }
  return { found, worstFirst: [...found.values()].sort((a, b) => badness(b) - badness(a)) };
}

/**
 * @param {HTMLCanvasElement} canvas @param {View} view @param {number[]} points
 * @param {Dimension} across @param {Dimension} up
 * @returns {Drawing}
 */
function drawHeatmap(canvas, view, points, across, up) {
  const frame = new Frame(canvas, slotAxis(across, false), slotAxis(up, true));
  const [columns, rows] = [across.labels.length, up.labels.length];
  const { found, worstFirst } = leaders(view, points, (point) => across.slots[point] * rows + up.slots[point]);
  if (found.size < columns * rows) {
    frame.hatch();
    // An edge sets pale cells off from the hatching.
    frame.pen.strokeStyle = "#555";
    for (const point of worstFirst) frame.pen.strokeRect(...frame.cell(across.slots[point], up.slots[point]));
  }
  let colour = "";
  for (const point of worstFirst) {
    const [box, score] = [frame.cell(across.slots[point], up.slots[point]), view.scores[point]];
    if (score === null) {
      crossOut(frame.pen, box);
      continue;
    }
    // Setting a colour costs more than filling a cell, and equal colours come together.
    if (colourOf(view, score) !== colour) frame.pen.fillStyle = colour = colourOf(view, score);
    frame.pen.fillRect(...box);
  }
  frame.drawAxes();
  const placeOf = (/** @type {number} */ point) => frame.at(across.slots[point], up.slots[point]);
  return {
    placeOf,
    pointAt(x, y) {
      const column = Math.floor(((x - frame.left) / frame.width) * columns);
      const row = Math.floor((1 - (y - frame.top) / frame.height) * rows);
      if (column < 0 || column >= columns || row < 0 || row >= rows) return null;
      return found.get(column * rows + row) ?? nearest(worstFirst, placeOf, x, y, 3);
    },
  };
}

/**
 * The last of the points that are nearest to a pixel, if within `reach` of it.
 * @param {number[]} points @param {Drawing["placeOf"]} placeOf @param {number} x @param {number} y @param {number} reach
 */
function nearest(points, placeOf, x, y, reach) {
  let found = null;
  for (const point of points) {
    const place = placeOf(point);
    const distance = place ? Math.hypot(place[0] - x, place[1] - y) : Infinity;
    if (distance <= reach) [found, reach] = [point, distance];
  }
  return found;
}

/**
 * Draws the dots that lie within the frame, the last on top.
 * @param {Frame} frame @param {Dot[]} dots @returns {Drawing}
 */
function drawDots(frame, dots) {
  /** @type {Map<number, [number, number]>} */
  const places = new Map();
  const { pen } = frame;
  const inked = new Set();
  for (const { point, x, y, colour, radius } of dots) {
    if ([frame.x.share(x), frame.y.share(y)].some((share) => share < 0 || share > 1)) continue;
    const place = frame.at(x, y);
    places.set(point, place);
    // In a cloud of tens of thousands, most dots would fall on an earlier one.
    const pixel = Math.round(place[0]) * 10000 + Math.round(place[1]);
    if (radius < 2 && inked.has(pixel)) continue;
    inked.add(pixel);
    pen.fillStyle = colour;
    if (radius < 2) {
      pen.fillRect(place[0] - radius, place[1] - radius, 2 * radius, 2 * radius);
      continue;
    }
    pen.beginPath();
    pen.arc(...place, radius, 0, 2 * Math.PI);
    pen.fill();
    Object.assign(pen, { strokeStyle: INK, lineWidth: 0.7 }).stroke();
  }
  frame.drawAxes();
  const [points, placeOf] = [[...places.keys()], (/** @type {number} */ point) => places.get(point) ?? null];
  return { placeOf, pointAt: (x, y) => nearest(points, placeOf, x, y, REACH) };
}

/**
 * A figure along one parameter. Points with no result are crosses at the foot.
 * @param {HTMLCanvasElement} canvas @param {View} view @param {number[]} points @param {Dimension} across
 * @returns {Drawing}
 */
function drawLine(canvas, view, points, across) {
  const figure = figureNamed(view.column);
  const shown = [...leaders(view, points, (point) => across.slots[point]).found.values()];
  shown.sort((a, b) => across.slots[a] - across.slots[b]);
  const dots = shown.flatMap((point) => {
    const [score, y] = [view.scores[point], figure.values[point]];
    return score === null || y === null
      ? []
      : [{ point, x: across.slots[point], y, colour: colourOf(view, score), radius: 4 }];
  });
  const frame = new Frame(
    canvas,
    slotAxis(across, false),
    linearAxis(figure, dots.length ? dots.map((dot) => dot.y) : [0]),
  );
  if (across.labels.every((label) => !isNaN(Number(label)))) {
    for (const dot of dots) frame.pen.lineTo(...frame.at(dot.x, dot.y));
    Object.assign(frame.pen, { strokeStyle: "#999" }).stroke();
  }
  /** @param {number} point @returns {[number, number]} */
  const foot = (point) => [frame.at(across.slots[point], 0)[0], frame.top + frame.height - 5];
  for (const [x, y] of shown.filter((point) => view.scores[point] === null).map(foot))
    crossOut(frame.pen, [x - 4, y - 4, 8, 8]);
  const drawing = drawDots(frame, dots);
  return {
    placeOf: (point) => (view.scores[point] === null ? foot(point) : drawing.placeOf(point)),
    pointAt: (x) => nearest(shown, foot, x, frame.top + frame.height - 5, frame.width / across.labels.length / 2 + 2),
  };
}

/**
 * Energy against delay: every point, the front, and the originals.
 * @param {HTMLCanvasElement} canvas @param {Front} front @param {boolean} isZoomed
 * @returns {Drawing}
 */
function drawFront(canvas, front, isZoomed) {
  const [delay, energy] = [figureNamed(front.delay), figureNamed("energy_j")];
  /** @param {number[]} rows @param {string} colour @param {number} radius @returns {Dot[]} */
  const dotsOf = (rows, colour, radius) =>
    rows.flatMap((point) => {
      const [x, y] = [delay.values[point], energy.values[point]];
      return x === null || y === null ? [] : [{ point, x, y, colour, radius }];
    });
  const cloud = dotsOf(
    allPoints.filter((point) => textOf(run.statuses, point) === "ok"),
    "#aaa",
    1.5,
  );
  const best = dotsOf(front.points, BLUE, 4);
  const dots = [
    ...cloud,
    ...dotsOf(
      run.originals.map((_, index) => run.points + index),
      INK,
      4,
    ),
    ...best,
  ];
  const framed = isZoomed ? best.flatMap((dot) => [dot, { ...dot, x: dot.x * 1.1, y: dot.y * 1.1 }]) : dots;
  const frame = new Frame(
    canvas,
    linearAxis(
      delay,
      framed.map((dot) => dot.x),
    ),
    linearAxis(
      energy,
      framed.map((dot) => dot.y),
    ),
  );
  best.forEach((dot, i) => {
    frame.pen.lineTo(...frame.at(dot.x, best[Math.max(0, i - 1)].y));
    frame.pen.lineTo(...frame.at(dot.x, dot.y));
  });
  Object.assign(frame.pen, { strokeStyle: BLUE, lineWidth: 1.5 }).stroke();
  return drawDots(frame, dots);
}
