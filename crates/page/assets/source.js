// Highlighted source, with findings under their lines and counts beside them.

const TOKENS = new RegExp(
  [
    /(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|$))/,
    /(?<string>"(?:\\.|[^"\\\n])*"?)/,
    /(?<keyword>#[ \t]*\w+|\b(?:__)?(?:kernel|global|local|constant|private|device|shared|restrict|syncthreads)(?:__)?\b|\b(?:if|else|for|while|do|return|break|continue|switch|case|default|goto|const|volatile|static|inline|struct|union|enum|typedef|sizeof|template|typename|class|namespace|using|extern|constexpr|barrier|def|import)\b)/,
    /(?<type>\b(?:u?(?:char|short|int|long)|half|float|double)\d*\b|\b(?:void|bool|auto|unsigned|signed|\w+_t)\b)/,
    /(?<number>\b\d[\w.]*)/,
    /\w+/,
  ].map((part) => part.source).join("|"),
  "g",
);
// Of a longer file, this many lines around the place of interest are shown at first.
const MAX_LINES = 600;
const MAX_COLUMNS = 2000;

// For each line, its pieces: [class, text].
function tokenised(file) {
  if (file.lines) return file.lines;
  const text = file.text.replace(/^\ufeff/, "").replace(/\r\n/g, "\n").replace(/\n$/, ""), lines = [[]];
  const add = (kind, piece) => piece.split("\n").forEach((part, at) => {
    if (at) lines.push([]);
    if (part) lines.at(-1).push([kind, part]);
  });
  let end = 0;
  for (const match of text.matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    if (!kind) continue;
    add("", text.slice(end, match.index));
    add(kind, match[0]);
    end = match.index + match[0].length;
  }
  add("", text.slice(end));
  return (file.lines = lines);
}

// Where the expression that starts at a column ends, near enough: a name, and what its brackets hold.
function extent(text, column) {
  const from = new TextDecoder().decode(new TextEncoder().encode(text).slice(0, column - 1)).length;
  let to = from + /^[\w.]*/.exec(text.slice(from))[0].length, depth = 0;
  for (; to > from && to < text.length && (depth > 0 || "[(".includes(text[to])); to++) depth += "[(".includes(text[to]) - "])".includes(text[to]);
  return [from, Math.max(to, from + 1)];
}

// A line, with the expressions of its marks underlined.
function highlighted(pieces, marks) {
  const text = pieces.map((piece) => piece[1]).join(""), ranges = marks.filter((mark) => mark.column).map((mark) => extent(text, mark.column));
  const parts = [];
  let start = 0;
  for (const [kind, { length }] of pieces) {
    const end = Math.min(start + length, MAX_COLUMNS);
    for (const stop of [...new Set([...ranges.flat().filter((at) => at > start && at < end), end])].sort((a, b) => a - b)) {
      const part = kind ? h(`span.${kind}`, null, text.slice(start, stop)) : text.slice(start, stop);
      parts.push(ranges.some(([from, to]) => from <= start && start < to) ? h("mark", null, part) : part);
      start = stop;
    }
    if (end === MAX_COLUMNS) return [parts, "…"];
  }
  return parts;
}

const marksOf = (finding, inFull) => [
  finding.location && { ...finding.location, finding, tone: finding.severity, label: inFull ? finding.label : `${finding.kind}: ${finding.label}` },
  ...(inFull ? finding.related.map((it) => ({ ...it.location, finding, tone: "note", label: it.label })) : []),
].filter(Boolean);

const brief = (number) => (number >= 1e5 ? number.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 }) : thousands(number));

// `file.first` is the number of the line that its text starts with, if that is not 1.
function listing(file, { marks = [], counts, focus = 1, reach = MAX_LINES / 2 }) {
  const lines = tokenised(file), first = file.first ?? 1;
  const numbers = new Map(Object.entries(counts && Object.hasOwn(counts, file.name) ? counts[file.name] : {}).map(([line, row]) => [+line, new Map(Object.entries(row))]));
  const columns = [...new Set([...numbers.values()].flatMap((row) => [...row.keys()]))].sort().map((name) => ({
    name, most: [...numbers.values()].reduce((most, row) => Math.max(most, row.get(name) ?? 0), 0),
  })).filter((column) => column.most > 0);
  const box = h("div.source", { tabindex: 0, role: "region", "aria-label": "Source" });
  function rows(number) {
    const pieces = lines[number - first], own = marks.filter((mark) => mark.line === number);
    const count = ({ name, most }) => {
      const value = numbers.get(number)?.get(name);
      return value ? h("td.count", { style: `--heat:${value / most}`, title: thousands(value) }, brief(value)) : h("td");
    };
    const row = (classes, ...cells) => h(classes, { "data-line": number }, cells);
    return [
      row(own.length ? `tr.marked.${own[0].tone}` : "tr", columns.map(count), h("td.line", null, number), h("td", null, highlighted(pieces, own))),
      own.map((mark) => row(`tr.label.marked.${mark.tone}`, h("td", { colspan: columns.length + 1 }),
        h("td", null, /^[ \t]{0,40}/.exec(pieces[0]?.[1] ?? "")[0], h("a", { href: `#finding/${mark.finding.number}` }, `↳ ${mark.label.replaceAll("`", "")}`)))),
    ];
  }
  function draw(reach) {
    const near = (number) => Math.abs(number - focus) <= reach || marks.some((mark) => Math.abs(number - mark.line) <= 3);
    const shown = lines.map((_, at) => at + first).filter(near);
    const more = () => h("tr", null, h("td", { colspan: columns.length + 1 }), h("td", null, h("button", { onclick: () => draw(reach * 2 + 100) }, "More lines")));
    refill(box, h("table", null,
      columns.length > 0 && h("thead", null, h("tr", null, columns.map((it) => h("th", null, it.name.replaceAll("_", "\n"))), h("th"), h("th"))),
      h("tbody", null, shown.map((number, at) => [number !== (shown[at - 1] ?? first - 1) + 1 && more(), rows(number)]), shown.at(-1) !== first + lines.length - 1 && more())));
    requestAnimationFrame(() => (box.scrollTop = (box.querySelector(`[data-line="${focus}"]`)?.offsetTop ?? 0) - 120));
  }
  draw(reach);
  return box;
}

// The tool whose counts the user has chosen.
let chosenTool = 0;

// The source of a launch's kernel, with these findings.
function sourceCard(launch, found) {
  const code = D.codes[launch?.code], files = code?.files.map((at) => D.files[at]) ?? [];
  if (!files.length) return card("Source", soft("The page has no source for this kernel."));
  const marks = found.flatMap((it) => marksOf(it, false));
  const counts = D.counts.find((it) => it.launch === launch.number) ?? D.counts.find((it) => it.code === launch.code);
  const body = h("div");
  let shown;
  function show(file) {
    shown = file;
    const own = marks.filter((mark) => mark.file === file.name);
    refill(body, listing(file, { marks: own, counts: counts?.tools[chosenTool]?.[1], focus: own[0]?.line ?? (file === files[0] ? code.line : 1) }));
  }
  show(files[0]);
  const choice = files.length > 1
    ? h("select", { "aria-label": "File", onchange: ({ target }) => show(files[target.selectedIndex]) }, files.map((file) => h("option", null, cut(file.name, 60))))
    : soft(files[0].name);
  const tools = counts && h("select", { "aria-label": "Counts", onchange: ({ target }) => ((chosenTool = target.selectedIndex), show(shown)) },
    [...counts.tools, ["no counts"]].map(([name], at) => h("option", { selected: at === chosenTool }, name)));
  return card(null, h("div.row", null, h("h2", null, "Source"), choice, h("span.grow"), counts && [tools, soft("in ", launchLink(counts.launch))]), body);
}

// All the places that a finding names. Of the host's source, a tape has single lines.
function excerpts(finding) {
  const marks = marksOf(finding, true), files = D.codes[launches.get(finding.launch)?.code]?.files.map((at) => D.files[at]) ?? [];
  return [...new Set(marks.map((mark) => mark.file))].map((name) => {
    const own = marks.filter((mark) => mark.file === name), file = files.find((it) => it.name === name);
    const single = (mark) => listing({ text: mark.source ?? "", first: mark.line }, { marks: [mark], focus: mark.line });
    return card(`${name}:${own[0].line}`, file ? listing(file, { marks: own, focus: own[0].line, reach: 12 }) : own.map(single));
  });
}
