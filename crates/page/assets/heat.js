// Heat maps of a buffer before and after a launch, and of the change, under one cursor.

const RAMP = [[38, 24, 92], [52, 86, 148], [32, 146, 142], [104, 200, 96], [250, 232, 60]];
const DIVERGING = [[24, 90, 200], [208, 224, 246], [250, 229, 204], [205, 85, 15]];
// Pixels along a canvas. With no more NaNs than this, those in small cells get a ring.
const SIDE = 512, MAX_RINGS = 40;

// A pixel as a canvas holds it.
const packed = (rgb, alpha = 255) => new Uint32Array(Uint8ClampedArray.of(...rgb, alpha).buffer)[0];

// Gives the pixel for a part from 0 to 1.
function shades(stops) {
  const table = Uint32Array.from({ length: 256 }, (_, level) => {
    const at = (level / 255) * (stops.length - 1), below = Math.min(Math.floor(at), stops.length - 2);
    return packed(stops[below].map((from, channel) => from + (stops[below + 1][channel] - from) * (at - below)));
  });
  return (part) => table[Math.round(clamp(part || 0, 0, 1) * 255)];
}

const ramp = shades(RAMP), fallen = shades([DIVERGING[1], DIVERGING[0]]), risen = shades(DIVERGING.slice(2));
const NAN = packed([255, 0, 255]), INFINITE = packed([255, 48, 32]), MINUS_INFINITE = packed([0, 240, 255]), SAME = packed([128, 136, 150], 45);

// Values are halved, since the span of two doubles can overflow.
const levels = (low, high) => ({ low, high, stops: RAMP, of: (value) => ramp((value / 2 - low / 2) / (high / 2 - low / 2)) });

// Spreads the colours evenly over the values that occur, so that an outlier does not flatten the rest.
function ranks(cells) {
  const sorted = Float64Array.from(new Set(cells.filter(Number.isFinite))).sort();
  const places = new Map(Array.from(sorted, (value, at) => [value, at / (sorted.length - 1)]));
  return (value) => places.get(value);
}

function ranked({ low, high, cells }) {
  const rank = ranks(cells);
  return { low, high, stops: RAMP, of: (value) => ramp(rank(value)) };
}

function changes({ low, high, cells }, byRank) {
  const most = Math.max(-low, high, 0), part = byRank ? ranks(cells.map(Math.abs)) : (magnitude) => magnitude / most;
  const of = (value) => (value ? (value < 0 ? fallen : risen)(part(Math.abs(value))) : SAME);
  return { low: -most, high: most, stops: DIVERGING, of };
}

function paint(field, scale) {
  const { cells, columns, rows } = field;
  // Where there are more cells than pixels, a pixel shows its most alarming one.
  const [across, down] = [columns, rows].map((side) => Math.ceil(side / SIDE));
  const [width, height] = [Math.ceil(columns / across), Math.ceil(rows / down)];
  const worst = new Float64Array(width * height), image = new ImageData(width, height), pixels = new Uint32Array(image.data.buffer), nans = [];
  for (let cell = 0; cell < field.used; cell++) {
    const pixel = Math.floor(cell / columns / down) * width + Math.floor((cell % columns) / across), value = cells[cell];
    if (Number.isNaN(worst[pixel]) || Math.abs(value) < Math.abs(worst[pixel])) continue;
    worst[pixel] = value;
    pixels[pixel] = Number.isNaN(value) ? NAN : value === Infinity ? INFINITE : value === -Infinity ? MINUS_INFINITE : scale.of(value);
    if (Number.isNaN(value)) nans.push(pixel);
  }
  const small = h("canvas", { width, height });
  small.getContext("2d").putImageData(image, 0, 0);
  const canvas = h("canvas", { width: SIDE, height: Math.round(clamp((SIDE * rows * field.step[0]) / field.width, SIDE / 8, SIDE)) });
  const pen = canvas.getContext("2d"), [wide, tall] = [SIDE / width, canvas.height / height];
  pen.imageSmoothingEnabled = false;
  pen.drawImage(small, 0, 0, SIDE, canvas.height);
  const rings = [];
  for (const pixel of Math.min(wide, tall) < 12 && nans.length <= MAX_RINGS ? nans : []) {
    const [x, y] = [((pixel % width) + 0.5) * wide, (Math.floor(pixel / width) + 0.5) * tall];
    const isInPatch = Math.min(wide, tall) >= 4 && [-1, 0, 1].flatMap((row) => [row * width - 1, row * width + 1, row * width || 1]).some((step) => Number.isNaN(worst[pixel + step]));
    if (isInPatch || rings.some((ring) => Math.hypot(ring[0] - x, ring[1] - y) < 48)) continue;
    rings.push([x, y]);
    for (const [strokeStyle, lineWidth] of [["#fff", 9], ["#f0f", 5]]) {
      Object.assign(pen, { strokeStyle, lineWidth }).beginPath();
      pen.arc(x, y, 22, 0, 7);
      pen.stroke();
    }
  }
  return canvas;
}

function figure(title, field, scale, map) {
  const gradient = `background:linear-gradient(90deg,${scale.stops.map((rgb) => `rgb(${rgb})`)})`;
  return h("figure", null,
    h("figcaption", null, h("b", null, title), " ", field.nans > 0 && badge("nan", "NaN")),
    fill(map, null, [paint(field, scale)]),
    scale.low <= scale.high && h("div.scale", null, rounded(scale.low), h("i", { style: gradient }), rounded(scale.high)),
    field.says);
}

// The types, widths and scales that the user has chosen, by buffer.
const framings = new Map();
const framing = (entry) => ({ ...entry, ...framings.get(entry.buffer), ...(D.pictures[entry.before].step && entry) });

async function drawMaps(entry, box, readout) {
  const { type, width, byRank } = framing(entry), load = (index) => (index == null ? null : field(index, type, width));
  const [before, after, shrunk] = await Promise.all([entry.before, entry.after === entry.before ? null : entry.after, entry.change].map(load));
  const change = shrunk ?? (after && changeOf(before, after));
  let scales = [before, after].map((it) => it && (byRank ? ranked(it) : levels(it.low, it.high)));
  // One scale serves both, unless it would flatten either.
  const both = after && !byRank && levels(Math.min(before.low, after.low), Math.max(before.high, after.high));
  if (both && scales.every((it) => it.high === it.low || (it.high - it.low) * 4 >= both.high - both.low)) scales = [both, both];
  const shown = after
    ? [["Before", before, scales[0]], ["After", after, scales[1]], ["Change", change, changes(change, byRank)]]
    : [[entry.after == null ? "Before" : "Unchanged", before, scales[0]]];

  const { columns, rows, step } = before, cursors = shown.map(() => h("div.cursor"));
  let at = [0, 0];
  function point(row, column) {
    const next = [clamp(row, 0, rows - 1), clamp(column, 0, columns - 1)], cell = next[0] * columns + next[1], first = firstOf(before, cell);
    if (first < 0) return;
    at = next;
    const [top, left, height, wide] = [at[0] / rows, at[1] / columns, 1 / rows, 1 / columns].map((part) => `${100 * part}%`);
    cursors.forEach((cursor) => Object.assign(cursor.style, { display: "block", top, left, height, width: wide }));
    const isOne = step[0] * step[1] === 1;
    const span = (axis) => (step[axis] > 1 ? `${at[axis] * step[axis]}:${(at[axis] + 1) * step[axis]}` : at[axis]);
    const values = after && change.cells[cell] !== 0 ? `${before.text(cell)} → ${after.text(cell)}` : `${before.text(cell)}${after ? ", unchanged" : ""}`;
    refill(readout, isOne ? `[${first}]` : "the largest in", soft(` row ${span(0)}, column ${span(1)}: `), h("b", null, values));
  }
  function onpointermove({ currentTarget, clientX, clientY }) {
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    point(Math.floor(((clientY - top) / height) * rows), Math.floor(((clientX - left) / width) * columns));
  }
  function onkeydown(event) {
    const [down, right] = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
    const { cells } = after ?? before, from = at[0] * columns + at[1];
    if (event.key === "n") {
      const next = cells.findIndex((value, cell) => cell > from && Number.isNaN(value)), cell = next < 0 ? cells.findIndex(Number.isNaN) : next;
      if (cell >= 0) point(Math.floor(cell / columns), cell % columns);
    } else if (down != null && !event.altKey) {
      event.preventDefault();
      point(at[0] + down * (event.shiftKey ? 10 : 1), at[1] + right * (event.shiftKey ? 10 : 1));
    }
  }
  const map = (nth) => h("div.map", {
    tabindex: nth ? null : 0, role: "application", "aria-label": `Heat map of ${tame(bufferName(entry.buffer))}; arrow keys read its values`,
    onpointermove, onkeydown, onfocus: () => point(...at),
  }, cursors[nth]);
  refill(box, shown.map(([title, field, scale], nth) => figure(title, field, scale, map(nth))));
  const all = `${thousands(before.len)} ${type} as ${thousands(Math.ceil(before.len / width))} × ${thousands(width)}`;
  refill(readout, soft(all, step[0] * step[1] > 1 && `; a cell shows the largest of ${step[0]} × ${step[1]}, or a NaN`, !entry.isTyped && "; its type is not known"));
}

function bufferCard(entry) {
  const box = h("div.maps"), readout = h("output.readout.mono", { "aria-live": "polite" });
  function choose(choice) {
    framings.set(entry.buffer, { ...framings.get(entry.buffer), ...choice });
    drawMaps(entry, box, readout);
  }
  const { type, width, byRank } = framing(entry);
  const scale = h("select", { "aria-label": "Colours", onchange: ({ target }) => choose({ byRank: target.selectedIndex === 1 }) },
    h("option", null, "linear"), h("option", { selected: !!byRank }, "by rank"));
  const controls = !D.pictures[entry.before].step && [
    h("select", { "aria-label": "Type", onchange: ({ target }) => choose({ type: target.value }) },
      Object.keys(TYPES).map((name) => h("option", { selected: name === type }, name))),
    h("label.soft", null, h("input", {
      type: "number", min: 1, value: width, onchange: ({ target }) => choose({ width: clamp(Math.floor(target.value) || 1, 1, 1 << 20) }),
    }), " wide"),
  ];
  drawMaps(entry, box, readout);
  const title = h("h2", null, entry.name && entry.name !== bufferName(entry.buffer) && [h("code", null, entry.name), soft(" = ")], bufferLink(entry.buffer));
  const isChanged = entry.after != null && entry.after !== entry.before;
  return h(`section.card${isChanged ? ".wide" : ""}`, null, h("div.row", null, title, h("span.grow"), h("div.row.controls", null, scale, controls)), box, readout);
}

// A buffer after each launch that changed it, thinned to a screenful or two.
function film(buffer) {
  const frames = [...sheets].flatMap(([number, sheet]) => sheet.filter((it) => it.buffer === buffer).slice(0, 1).map((entry) => ({ number, entry })))
    .filter(({ entry }, at, all) => !at || (entry.after ?? entry.before) !== all[at - 1].entry.after);
  const every = Math.max(1, (frames.length - 1) / 23), box = h("div.film");
  frames.slice(0, 24).map((_, at) => frames[Math.round(at * every)]).forEach(async ({ number, entry }) => {
    const link = box.appendChild(h("a", { href: `#launch/${number}` })), { type, width, byRank } = framing(entry);
    const it = await field(entry.after ?? entry.before, type, width);
    link.append(figure(`Launch ${number}`, { ...it, says: "" }, byRank ? ranked(it) : levels(it.low, it.high), h("div.map")));
  });
  return frames.length > 0 && card(["Contents ", every > 1 && soft(`a sample of ${frames.length} versions on this page`)], box);
}
