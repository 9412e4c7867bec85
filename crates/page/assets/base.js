// The data, and the few ways to make elements. Text only ever becomes text nodes.

const D = JSON.parse(document.getElementById("data").textContent);

const launches = new Map(
  D.launches.sort((a, b) => a[0] - b[0]).map(([number, kind, values, nans], at) => [number, { number, at, values, nans, ...D.kinds[kind] }]),
);
const launchList = [...launches.values()];
const events = D.events.map(([number, what, start, length, launch, waits], at) => ({ number, at, start, length, launch, waits, ...D.doings[what] }));
const eventOfLaunch = new Map(events.filter((event) => event.launch).map((event) => [event.launch, event]));
const buffers = new Map(D.buffers.map((buffer) => [buffer.number, buffer]));
const kernels = new Map(D.kernels.map((kernel, at) => [kernel.name, { ...kernel, number: at + 1 }]));
const findings = D.findings.map(({ number, it }) => ({ number, ...it }));
const grave = findings.filter((it) => it.severity !== "note");
const sheets = new Map(D.sheets.sort((a, b) => a[0] - b[0]).map(([number, sheet]) => [
  number,
  sheet.map(([buffer, name, type, isTyped, width, [before, after, change]]) => ({ buffer, name, type, isTyped, width, before, after, change })),
]));

// Control characters, and those that reorder what follows them, are spelled out.
const tame = (text) => String(text).replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child instanceof Node ? child : tame(child));
  }
  return element;
}

// h("div.card", {title: "…"}, children…)
function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, attributes, children);
}

const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const refill = (element, ...children) => (element.replaceChildren(), fill(element, null, children));
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const thousands = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${thousands(number)} ${noun}${number === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;
const joined = (items, between) => items.filter(Boolean).flatMap((item, at) => (at ? [between, item] : [item]));
const cut = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
// Instances of a template differ in their arguments, and seldom in their namespaces.
function shortName(name, length) {
  const bare = name.replace(/(\w+|\(anonymous namespace\))::/g, ""), [, outer, inner] = /^(\w+)<[\d\s,]*([A-Za-z_].*)/.exec(bare) ?? [];
  return cut(name.length <= length ? name : outer ? `${cut(outer, Math.max(5, length - 1 - inner.length))}<${inner}` : bare, length);
}
const place = (where) => (where?.file ? `${where.file.split("/").pop()}:${where.line}` : (where?.function ?? ""));
const soft = (...children) => h("span.soft", null, children);
const badge = (tone, text) => h(`span.badge.${tone}`, null, text);
const card = (title, ...children) => h("section.card", null, title && h("h2", null, title), children);
// Messages put names in backticks.
const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", null, part) : part));

function size(bytes) {
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, 4);
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB` : counted(bytes, "byte");
}

function duration(micros) {
  return micros < 1e3 ? `${micros} µs` : micros < 1e6 ? `${(micros / 1e3).toFixed(1)} ms` : `${(micros / 1e6).toFixed(2)} s`;
}

const bufferName = (number) => buffers.get(number)?.name || `buffer ${number}`;
const linkIf = (exists, href, ...children) => (exists ? h("a", { href }, children) : h("span", null, children));
const bufferLink = (number) => linkIf(buffers.has(number), `#buffer/${number}`, h("code", null, bufferName(number)));
const kernelLink = (name) => linkIf(kernels.has(name), `#kernel/${kernels.get(name)?.number}`, h("code", null, name));
const launchLink = (number) => linkIf(launches.has(number), `#launch/${number}`, `launch ${number}`);
const eventLink = (number) => h("a", { href: `#flow/${number}` }, `e${number}`);

// A table that is filtered and shown a page at a time, so that its length costs nothing.
function table(headings, items, cells, { words, current, rows = 100 } = {}) {
  const body = h("tbody"), pager = h("div.row");
  let shown = items, page = Math.max(0, Math.floor(items.indexOf(current) / rows));
  function draw(pressed) {
    const pages = Math.ceil(shown.length / rows), from = page * rows;
    const row = (item) => h(item === current ? "tr.current" : "tr", null, cells(item).map((cell) => h("td", null, cell)));
    refill(body, shown.slice(from, from + rows).map(row));
    const turns = [["First", 0], ["Previous", page - 1], ["Next", page + 1], ["Last", pages - 1]].map(([text, to], at) =>
      h("button", { disabled: to === page || to < 0 || to >= pages, onclick: () => ((page = to), draw(at)) }, text));
    const range = `${thousands(from + 1)} to ${thousands(Math.min(from + rows, shown.length))} of ${thousands(shown.length)}`;
    refill(pager, pages > 1 && [soft(range), turns], !pages && soft("None"));
    if (pressed != null) (turns[pressed].disabled ? turns[3 - pressed] : turns[pressed]).focus();
  }
  function filter({ target }) {
    const wanted = target.value.toLowerCase().split(/\s+/);
    shown = items.filter((item) => {
      const text = words(item).toLowerCase();
      return wanted.every((word) => text.includes(word));
    });
    page = 0;
    draw();
  }
  draw();
  const box = words && items.length > 12 && h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", oninput: filter });
  return [
    (box || items.length > rows || !items.length) && h("div.row", null, box, h("span.grow"), pager),
    h("table.list", null, headings && h("thead", null, h("tr", null, headings.map((it) => h("th", null, it)))), body),
  ];
}
