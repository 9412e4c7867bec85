// What each address shows. A view gives its elements, or nothing if the page lacks what it names.

const heading = (...children) => h("h1", null, children);
const facts = (...items) => h("p.soft", null, joined(items, "  ·  "));
const stack = (...children) => h("div.stack", null, children);
const split = (...children) => h("div.split", null, children);
const bullets = (items) => h("ul", null, items.map((item) => h("li", null, item)));
const command = (words) => h("code", null, `warptape ${words.replace("FILE", () => (/^[\w./+-]+$/.test(D.about.title) ? D.about.title : "FILE"))}`);
const geometry = ({ global, local }) => `${global.join(" × ")}${local.length ? ` in groups of ${local.join(" × ")}` : ""}`;
const launchesOf = (name) => launchList.filter((launch) => launch.kernel === name);
const findingsIn = (launch) => findings.filter((it) => it.launch === launch.number);

function findingRow(finding) {
  const where = [finding.kernel, finding.launch && `launch ${finding.launch}`, place(finding.location), finding.count > 1 && `${thousands(finding.count)} times`];
  return h(`a.finding.${finding.severity}`, { href: `#finding/${finding.number}` },
    badge(finding.severity, finding.kind), " ", prose(finding.message), h("div.soft", null, joined(where, "  ·  ")));
}

function findingsCard(found, rows = 8) {
  return found.length > 0 && card("Findings", table(null, found, (it) => [findingRow(it)], { rows, words: (it) => `${it.severity} ${it.kind} ${it.message} ${it.kernel}` }));
}

function verdict() {
  const { checks, checked, launches } = D.about;
  return checks === "none" ? "No check was run." : `${thousands(checked)} of ${counted(launches, "launch")} ran on the emulator under the checks ${checks.replaceAll(",", ", ")}.`;
}

const gapsCard = () => D.gaps.length > 0 && card("Not checked", table(null, D.gaps, (gap) => [gap.launch && launchLink(gap.launch), prose(gap.message)], { rows: 8 }));

function notesCard(all) {
  // The api check has the leaks among its findings.
  const notes = all.filter((note) => note.kind !== "leak" || !D.about.checks.includes("api"));
  const cells = (note) => [eventLink(note.event), note.message, note.buffer && h("span.whole", null, bufferLink(note.buffer.number))];
  return notes.length > 0 && card("Waste", table(null, notes, cells, { rows: 8 }));
}

function eventTable(shown, current, rows) {
  const cells = (event) => [
    eventLink(event.number),
    [dot(toneOf(event)), event.launch ? [launchLink(event.launch), " of ", kernelLink(event.text)] : event.text, " ", flagsOf(launches.get(event.launch))],
    joined([...new Set(event.buffers)].slice(0, 8).map(bufferLink), ", "), joined(event.waits.map(eventLink), " "), soft(place(event.where)), soft(duration(event.start)),
  ];
  const words = (event) => `${event.kind} ${wordsOf(event)} ${event.buffers.map(bufferName).join(" ")} ${place(event.where)}`;
  return table(["Event", "What", "Buffers", "After", "Where", "When"], shown, cells, { words, current, rows });
}

function flagsOf(launch) {
  if (!launch) return null;
  const found = findingsIn(launch).slice(0, 3).map((it) => h("a", { href: `#finding/${it.number}` }, badge(it.severity, it.kind)));
  return joined([...found, launch.nans > 0 && badge("nan", `${thousands(launch.nans)} new NaN`)], " ");
}

function contents(launch, wanted = () => true) {
  const sheet = sheets.get(launch.number), why = launch.omitted && h("p.soft", null, `The tape lacks ${sheet ? "its results" : "its memory"}: ${launch.omitted}.`);
  if (sheet) return [why, h("div.sheet", null, sheet.filter(wanted).map(bufferCard))];
  const distance = (number) => Math.abs(number - launch.number);
  const [near] = launchesOf(launch.kernel).map((it) => it.number).filter((number) => sheets.has(number)).sort((a, b) => distance(a) - distance(b));
  return card("Buffers", why || [
    h("p", null, "Their contents were left out, to keep the page small.", near && [" The nearest that has them is ", launchLink(near), "."]),
    command(`view FILE --launch ${launch.number} -o page.html`),
  ]);
}

function stepper(kind, previous, next) {
  const step = (to, text, key) => h("button", { disabled: !to, "data-key": key, title: `Key: ${key}`, onclick: () => (location.hash = `#${kind}/${to.number}`) }, text);
  return [h("span.grow"), step(previous, "← Previous", "["), step(next, "Next →", "]")];
}

const VIEWS = {
  overview() {
    const { about } = D, count = (severity) => findings.filter((it) => it.severity === severity).length;
    const shown = (severity) => (about.checks === "none" ? "?" : count(severity));
    const tile = (href, number, label, tone) => h(`a.card${tone ? `.${tone}` : ""}`, { href }, h("b", null, number), label);
    const isWhole = about.checks !== "none" && about.checked === about.launches && !D.gaps.length, nan = launchList.find((launch) => launch.nans);
    return [
      h("div", null, heading(h("code", null, about.command || about.title)), facts(...about.devices, verdict())),
      h("div.tiles", null,
        tile("#findings", shown("error"), count("error") === 1 ? "error" : "errors", count("error") ? "error" : isWhole && "good"),
        tile("#findings", shown("warning"), count("warning") === 1 ? "warning" : "warnings", count("warning") && "warning"),
        tile("#flow", thousands(about.launches), about.launches === 1 ? "launch" : "launches"),
        tile("#buffers", thousands(buffers.size), buffers.size === 1 ? "buffer" : "buffers"),
        tile("#flow", size(about.uploads.bytes), "uploaded"), tile("#flow", size(about.downloads.bytes), "downloaded")),
      split(
        stack(
          nan && card(null, h("p", null, badge("nan", "NaN"), " The first to write one is ", launchLink(nan.number), " of ", kernelLink(nan.kernel), ".")),
          findingsCard(grave) || card("Findings", soft(isWhole ? "No error or warning." : "No error or warning, but not every launch was checked.")),
          findings.length > grave.length && h("a.card", { href: "#findings" }, `${counted(findings.length - grave.length, "note")} among the findings`), gapsCard(), notesCard(D.notes),
          about.leftOut.length > 0 && card("Left out of this page", bullets(about.leftOut.map(prose)))),
        stack(card("Kernels and buffers", graph(12)), card("Keys", h("p.soft", null, joined([
          ["1", " to ", "5", " change the tab"], ["/", " goes to a launch or a name"], ["[", " and ", "]", " step through launches and findings"],
          ["←", " ", "→", " move in the timeline and in heat maps"], ["n", " finds a map's next NaN"], ["t", " changes the theme"],
        ].map((parts) => parts.map((part) => (part[0] === " " ? part : h("kbd", null, part)))), "; "), ".")))),
    ];
  },

  findings: () => [heading("Findings"), facts(verdict()), findingsCard(findings, 50) || card(null, "None."), gapsCard(), notesCard(D.notes)],

  finding(number) {
    const at = findings.findIndex((it) => it.number === number), finding = findings[at], launch = launches.get(finding?.launch);
    if (!finding) return null;
    const { access, work_item: item } = finding, buffer = access?.buffer;
    const remarks = [...finding.notes.map(prose), finding.help && [h("b", null, "Help: "), prose(finding.help)]].filter(Boolean);
    return [
      h("div.row", null, heading(badge(finding.severity, `${finding.severity}: ${finding.kind}`), " ", prose(finding.message)), stepper("finding", findings[at - 1], findings[at + 1])),
      facts(finding.launch && launchLink(finding.launch), finding.kernel && kernelLink(finding.kernel), buffer && bufferLink(buffer), place(finding.launched_at),
        item && `${item.cuda ? "block" : "group"} ${item.group.join(", ")}`, finding.count > 1 && `${thousands(finding.count)} times in all`),
      split(
        stack(excerpts(finding), remarks.length > 0 && card(null, remarks.map((it) => h("p", null, it))),
          item && launch && card("Step through it", command(`debug FILE --launch ${launch.number}`))),
        launch && stack(contents(launch, (entry) => !buffer || entry.buffer === buffer))),
    ];
  },

  flow(number) {
    const current = events.find((event) => event.number >= number);
    return [heading("Flow"), card(null, eventTable(events, current, 200))];
  },

  launch(number) {
    const launch = launches.get(number);
    if (!launch) return null;
    const event = eventOfLaunch.get(number), params = D.codes[launch.code]?.params ?? [], values = launch.values.values();
    const args = launch.buffers.map((buffer, at) => [params[at]?.[0] ?? `argument ${at}`, params[at]?.[1] ?? "", buffer, buffer ? null : values.next().value]);
    const cells = ([name, type, buffer, value]) => [
      h("code", null, name), h("code.soft", null, type), buffer ? [bufferLink(buffer), soft(` ${size(buffers.get(buffer)?.size ?? 0)}`)] : h("code", null, value),
    ];
    // A finding is listed under its first launch, and marked in all of its kernel's.
    const marked = findings.filter((it) => it.launch === number || (it.kernel === launch.kernel && launches.get(it.launch)?.code === launch.code));
    return [
      h("div", null,
        h("div.row", null, heading(`Launch ${number} of `, kernelLink(launch.kernel)), flagsOf(launch), stepper("launch", launchList[launch.at - 1], launchList[launch.at + 1])),
        facts(geometry(launch), place(launch.where), event && ["event ", eventLink(event.number)])),
      split(stack(contents(launch)), stack(findingsCard(findingsIn(launch)), sourceCard(launch, marked), card("Arguments", table(null, args, cells)))),
    ];
  },

  kernels() {
    const cells = (it) => [kernelLink(it.name), thousands(it.launches), findings.filter((found) => found.kernel === it.name).length || ""];
    return [heading("Kernels"), split(card(null, table(["Name", "Launches", "Findings"], [...kernels.values()], cells, { words: (it) => it.name })), card(null, graph(60)))];
  },

  kernel(number) {
    const kernel = kernels.get(D.kernels[number - 1]?.name);
    if (!kernel) return null;
    const own = launchesOf(kernel.name), found = findings.filter((it) => it.kernel === kernel.name), first = own.find((it) => it.code != null);
    const cells = (it) => [launchLink(it.number), geometry(it), [flagsOf(it), sheets.has(it.number) && sheets.size < launches.size && soft(" with contents")]];
    const words = (it) => `${it.number} ${geometry(it)} ${it.nans ? "nan" : ""} ${sheets.has(it.number) ? "with contents" : ""}`;
    return [
      h("div", null, heading("Kernel ", h("code", null, kernel.name)), facts(counted(kernel.launches, "launch"))),
      sourceCard(first, found.filter((it) => launches.get(it.launch)?.code === first?.code)),
      split(stack(findingsCard(found), card("Buffers", graph(40, [kernel]))), card("Launches", table(null, own, cells, { rows: 20, words }))),
    ];
  },

  buffers() {
    const cells = (it) => [it.number, bufferLink(it.number), size(it.size), it.access, it.uploads.count, it.downloads.count, soft(place(it.where))];
    const headings = ["Number", "Name", "Size", "Access", "Uploads", "Downloads", "Created"];
    return [heading("Buffers"), card(null, table(headings, D.buffers, cells, { words: (it) => `${it.number} ${it.name} ${place(it.where)}` }))];
  },

  buffer(number) {
    const buffer = buffers.get(number);
    if (!buffer) return null;
    const users = [...kernels.values()].filter((kernel) => kernel.uses.some((use) => use[0] === number));
    return [
      h("div", null, heading(`Buffer ${number} `, h("code", null, buffer.name)),
        facts(size(buffer.size), buffer.access, `at the end ${buffer.state}`, buffer.part_of && ["part of ", bufferLink(buffer.part_of.number)], place(buffer.where),
          users.length > 0 && ["used by ", joined(users.slice(0, 20).map((it) => kernelLink(it.name)), ", ")])),
      film(number), findingsCard(findings.filter((it) => it.access?.buffer === number)), notesCard(D.notes.filter((it) => it.buffer?.number === number)),
      card("Events", eventTable(events.filter((event) => event.buffers.includes(number)), null, 50)),
    ];
  },
};
