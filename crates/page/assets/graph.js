// Kernels in the middle, the buffers that they only read on the left, and those that they write on the right.

// Where not all buffers fit, those under this size go first: a C++ module has dozens of one-byte variables.
const SMALL_BYTES = 256;
// More buffers than this with one name and one creating line are one node.
const MAX_ALIKE = 8;

function graph(most, chosen = [...kernels.values()].filter((kernel) => kernel.launches)) {
  const shown = chosen.toSorted((a, b) => b.launches - a.launches).slice(0, most).sort((a, b) => a.number - b.number);
  if (!shown.length) return soft("No kernel was launched.");
  const kin = (number) => `${buffers.get(number)?.name}\n${place(buffers.get(number)?.where)}`, families = new Map();
  for (const number of new Set(shown.flatMap((kernel) => kernel.uses.map((use) => use[0])))) families.set(kin(number), (families.get(kin(number)) ?? 0) + 1);
  const nodes = new Map();
  shown.forEach((kernel, row) => kernel.uses.forEach(([number, reads, writes]) => {
    const count = families.get(kin(number)) > MAX_ALIKE ? families.get(kin(number)) : 1, key = count > 1 ? kin(number) : number;
    if (!nodes.has(key)) nodes.set(key, { number, count, edges: new Map() });
    const { edges } = nodes.get(key), edge = edges.get(row) ?? {};
    edges.set(row, { reads: edge.reads || reads, writes: edge.writes || writes });
  }));
  const isSmall = (node) => buffers.get(node.number)?.size < SMALL_BYTES, ranked = [...nodes.values()].sort((a, b) => b.edges.size - a.edges.size);
  const large = ranked.filter((node) => !isSmall(node)), kept = (ranked.length > most && large.length ? large : ranked).slice(0, most);
  const middle = (node) => [...node.edges.keys()].reduce((sum, row) => sum + row) / node.edges.size;
  kept.sort((a, b) => middle(a) - middle(b) || a.number - b.number);
  const isWritten = (node) => [...node.edges.values()].some((edge) => edge.writes);
  const sides = [kept.filter((node) => !isWritten(node)), kept.filter(isWritten)];

  const WIDTH = 150, GAP = 105, ROW = 52, height = ROW * Math.max(shown.length, ...sides.map((side) => side.length));
  const y = (row, count) => (height * (row + 0.5)) / count, paths = [];
  const light = (owner) => () => paths.forEach((it) => it.path.classList.toggle("dim", owner != null && !it.ends.includes(owner)));
  const box = (owner, classes, href, column, at, title, detail) => {
    const x = column * (WIDTH + GAP) + 2, hover = { onpointerenter: light(owner), onfocus: light(owner), onpointerleave: light(), onblur: light() };
    return svg("a", { href, class: classes, ...hover }, svg("title", null, title),
      svg("rect", { x, y: at - 20, width: WIDTH, height: 40, rx: column === 1 ? 20 : 5 }),
      svg("text", { x: x + WIDTH / 2, y: at - 2 }, shortName(title, 19)), svg("text", { class: "soft", x: x + WIDTH / 2, y: at + 13 }, detail));
  };
  const boxes = sides.flatMap((side, right) => side.map((node, row) => {
    for (const [kernel, { reads, writes }] of node.edges) {
      const [from, to] = right ? [2 * (WIDTH + GAP) + 2, 2 * WIDTH + GAP + 2] : [WIDTH + 2, WIDTH + GAP + 2], half = (from + to) / 2;
      const [start, end] = [y(row, side.length), y(kernel, shown.length)];
      for (const tone of [reads && "up", writes && "down", !reads && !writes && "host"].filter(Boolean)) {
        const shift = tone === "down" ? -6 : right ? 6 : 0, [a, b] = [start + shift, end + shift];
        const d = tone === "down" ? `M${to} ${b}C${half} ${b} ${half} ${a} ${from} ${a}` : `M${from} ${a}C${half} ${a} ${half} ${b} ${to} ${b}`;
        paths.push({ ends: [node, shown[kernel]], path: svg("path", { d, style: `stroke:var(--${tone})`, "marker-end": `url(#${tone})` }) });
      }
    }
    const detail = node.count > 1 ? `and ${thousands(node.count - 1)} like it` : size(buffers.get(node.number)?.size ?? 0);
    return box(node, "buffer", `#buffer/${node.number}`, 2 * right, y(row, side.length), bufferName(node.number), detail);
  }));
  const heads = ["up", "down"].map((id) => svg("marker", { id, viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" },
    svg("polygon", { points: "0,0 8,4 0,8", style: `fill:var(--${id})` })));
  const faulty = (kernel) => (findings.some((it) => it.kernel === kernel.name && it.severity === "error") ? " error" : "");
  const left = sides[0].length ? 0 : WIDTH + GAP, across = WIDTH + 4 + (WIDTH + GAP) * sides.filter((side) => side.length).length;
  const lost = [[chosen.length - shown.length, "kernel"], [nodes.size - kept.length, "buffer"]].filter((it) => it[0]).map((it) => counted(...it));
  return [
    h("div.graph", null, svg("svg", { viewBox: `${left} 0 ${across} ${height}`, style: `max-width:${across * 1.1}px` }, heads, paths.map((it) => it.path),
      shown.map((it, row) => box(it, `kernel${faulty(it)}`, `#kernel/${it.number}`, 1, y(row, shown.length), it.name, counted(it.launches, "launch"))), boxes)),
    h("p.soft", null, dot("up"), "read\u2003", dot("down"), "written", lost.length > 0 && `. Not drawn: ${lost.join(" and ")}, small or seldom used.`),
  ];
}
