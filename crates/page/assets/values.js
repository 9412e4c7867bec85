// Reads pictures as numbers.

function fromHalf(bits) {
  const exponent = (bits >> 10) & 31, fraction = (bits & 1023) / 1024;
  const magnitude = exponent === 31 ? (fraction ? NaN : Infinity) : exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14;
  return bits >> 15 ? -magnitude : magnitude;
}

const scratch = new DataView(new ArrayBuffer(4));
const plain = (bytes, getter, get = DataView.prototype[getter]) => [bytes, (view, at) => get.call(view, at, true)];
const complex = (bytes, getter) => [bytes, (view, at) => [view[getter](at, true), view[getter](at + bytes / 2, true)]];
// Each type's size, and how it is read.
const TYPES = {
  i8: plain(1, "getInt8"), i16: plain(2, "getInt16"), i32: plain(4, "getInt32"), i64: plain(8, "getBigInt64"),
  u8: plain(1, "getUint8"), u16: plain(2, "getUint16"), u32: plain(4, "getUint32"), u64: plain(8, "getBigUint64"),
  f16: [2, (view, at) => fromHalf(view.getUint16(at, true))],
  bf16: [2, (view, at) => (scratch.setUint32(0, view.getUint16(at, true) << 16), scratch.getFloat32(0))],
  f32: plain(4, "getFloat32"), f64: plain(8, "getFloat64"), c64: complex(8, "getFloat32"), c128: complex(16, "getFloat64"),
};

// With the fewest digits that give it back.
function spell(value, type) {
  if (Array.isArray(value)) return value.map((part) => spell(part, type === "c64" ? "f32" : "f64")).join(",");
  if (!type.includes("f") || type === "f64" || !Number.isFinite(value)) return String(value);
  for (let digits = 1; ; digits++) {
    const short = +value.toPrecision(digits);
    if (Math.fround(short) === value || digits === 9) return String(short);
  }
}

function rounded(value) {
  const magnitude = Math.abs(value);
  if (!Number.isFinite(value) || (Number.isInteger(value) && magnitude < 1e7)) return String(value);
  return magnitude >= 1e5 || magnitude < 1e-3 ? value.toExponential(2) : String(+value.toPrecision(4));
}

async function unpack(picture) {
  const text = atob(picture.bytes), packed = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new DataView(await new Response(stream).arrayBuffer());
}

// What a map draws: cells in rows, each standing for `step` rows and columns of `len` elements.
async function field(index, type, width) {
  const picture = D.pictures[index], view = await unpack(picture);
  if (picture.step) {
    const cells = new Float32Array(view.buffer);
    return measured({ ...picture, width, cells, text: (cell) => rounded(cells[cell]) });
  }
  const [bytes, read] = TYPES[type], len = Math.floor(view.byteLength / bytes);
  const height = (value) => (Array.isArray(value) ? (value.some(Number.isNaN) ? NaN : Math.hypot(...value)) : Number(value));
  const cells = new Float64Array(len);
  for (let at = 0; at < len; at++) cells[at] = height(read(view, at * bytes));
  const made = measured({ view, bytes, len, width, cells, columns: width, step: [1, 1], text: (cell) => spell(read(view, cell * bytes), type) });
  const odd = [made.nans && `${thousands(made.nans)} NaN`, made.infinities && `${thousands(made.infinities)} infinite`];
  return { ...made, says: odd.filter(Boolean).join(", ") };
}

// Of two whole pictures. A cell is 0 only where the bits are the same, and NaN only where the new value is.
function changeOf(before, after) {
  let changed = 0;
  const cells = after.cells.map((value, at) => {
    let same = true;
    for (let byte = at * after.bytes; byte < (at + 1) * after.bytes; byte++) same &&= before.view.getUint8(byte) === after.view.getUint8(byte);
    if (same) return 0;
    changed++;
    const by = value - before.cells[at];
    return Number.isNaN(value) ? NaN : Number.isNaN(by) ? Infinity : by || Number.MIN_VALUE;
  });
  return measured({ ...after, cells, text: (cell) => rounded(cells[cell]), says: `${thousands(changed)} of ${thousands(after.len)} changed` });
}

// The index of a cell's first element, or -1 if it has none.
function firstOf({ columns, step, width, len }, cell) {
  const first = Math.floor(cell / columns) * step[0] * width + (cell % columns) * step[1];
  return first < len ? first : -1;
}

function measured(field) {
  let low = Infinity, high = -Infinity, nans = 0, infinities = 0;
  // Only a grid has cells with no element, and those come last.
  let used = field.cells.length;
  while (used > 0 && firstOf(field, used - 1) < 0) used--;
  for (let cell = 0; cell < used; cell++) {
    const value = field.cells[cell];
    if (Number.isNaN(value)) nans++;
    else if (!Number.isFinite(value)) infinities++;
    else (low = Math.min(low, value)), (high = Math.max(high, value));
  }
  return { ...field, used, low, high, nans, infinities, rows: Math.max(1, Math.ceil(field.cells.length / field.columns)) };
}
