// The flow as lanes of events, in their order or by the host's clock.

const TONES = { launch: "launch", upload: "up", fill: "up", copy: "up", unmap: "up", download: "down", map: "down", marker: "marker", "marker-end": "marker" };
const toneOf = (event) => (event.failed ? "error" : (TONES[event.kind] ?? "host"));
const dot = (tone) => h("span.dot", { style: `background:var(--${tone})` });
const wordsOf = (event) => (event.launch ? `launch ${event.launch} of ${event.text}` : event.text);
const hrefOf = (event) => (launches.has(event.launch) ? `#launch/${event.launch}` : `#flow/${event.number}`);

function makeTimeline() {
  const LABELS = 130, LANE = 17, FLAGS = 11, MAX_LANES = 6;
  const busiest = [...kernels.values()].filter((it) => it.launches).sort((a, b) => b.launches - a.launches);
  const own = busiest.slice(0, busiest.length > MAX_LANES ? MAX_LANES - 1 : MAX_LANES).sort((a, b) => a.number - b.number);
  const laneName = (event) => (event.launch ? (own.includes(kernels.get(event.text)) ? `k${event.text}` : " other kernels")
    : { marker: " markers", up: " transfers", down: " transfers" }[TONES[event.kind]] ?? " host");
  const used = new Set(events.map(laneName));
  const lanes = [" markers", " host", " transfers", ...own.map((it) => `k${it.name}`), " other kernels"].filter((name) => used.has(name));
  const laneOf = events.map((event) => lanes.indexOf(laneName(event)));
  const flags = new Map(launchList.filter((it) => it.nans).map((it) => [it.number, "nan"]));
  for (const severity of ["warning", "error"]) findings.filter((it) => it.severity === severity).forEach((it) => flags.set(it.launch, severity));
  // A marker lasts until the one that closes it.
  const closers = new Map(events.filter((it) => it.kind === "marker-end").map((it) => [it.waits[0], it]));

  let byTime = false, whole, view, selected = null, hovered = null, drag = null;
  const startOf = (event) => (byTime ? event.start : event.at);
  const endOf = (event, last = closers.get(event.number) ?? event) => (byTime ? last.start + last.length : last.at + 0.85);
  const height = FLAGS + lanes.length * LANE;
  const canvas = h("canvas", { tabindex: 0, role: "application", style: `height:${height}px`, "aria-label": "Timeline; arrow keys choose an event, Enter opens it" });
  const readout = h("output", { "aria-live": "polite" });
  const room = () => Math.max(canvas.clientWidth - LABELS, 1);
  const x = (value) => LABELS + ((value - view[0]) / (view[1] - view[0])) * room();
  const valueAt = (pixel) => view[0] + ((pixel - LABELS) / room()) * (view[1] - view[0]);

  function draw() {
    const width = canvas.clientWidth, pen = canvas.getContext("2d"), palette = {};
    const use = (tone) => (pen.fillStyle = palette[tone] ??= colour(tone));
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11.5px system-ui, sans-serif";
    lanes.forEach((name, lane) => {
      use("wash");
      pen.fillRect(LABELS, FLAGS + lane * LANE + 1, width, LANE - 2);
      use(name[0] === "k" ? "ink" : "soft");
      pen.fillText(shortName(tame(name.slice(1)), 18), 0, FLAGS + lane * LANE + 12.5, LABELS - 6);
    });
    pen.beginPath();
    pen.rect(LABELS - 4, 0, width, height);
    pen.clip();
    // Thousands of events can share a pixel, which is drawn once.
    const drawn = lanes.map(() => null), flagged = new Map();
    for (const event of events) {
      const [from, to, lane] = [Math.max(x(startOf(event)), LABELS), x(endOf(event)), laneOf[event.at]];
      if (to < LABELS || from > width) continue;
      const tone = toneOf(event), key = `${from | 0} ${to | 0} ${tone}`;
      if (flags.has(event.launch) && flagged.get(flags.get(event.launch) + (from | 0)) == null) flagged.set(flags.get(event.launch) + (from | 0), [(from + to) / 2, flags.get(event.launch)]);
      if (drawn[lane] === key) continue;
      drawn[lane] = key;
      use(tone);
      pen.fillRect(from, FLAGS + lane * LANE + 2, Math.max(to - from, 1.5), LANE - 4);
      const label = event.launch ? String(event.launch) : tame(event.text), fits = Math.floor((to - from - 6) / 6.6);
      if (fits >= (event.launch ? String(launchList.at(-1)?.number ?? label).length : Math.min(label.length, 6))) {
        use("card");
        pen.fillText(cut(label, fits), from + 3, FLAGS + lane * LANE + 12.5);
      }
    }
    for (const [at, tone] of [...flagged.values()].sort((a, b) => (a[1] !== "nan") - (b[1] !== "nan"))) {
      use(tone);
      pen.fill(new Path2D(`M${at - 4.5} 1h9l-4.5 9z`));
    }
    for (const event of [selected, hovered].filter(Boolean)) {
      const from = x(startOf(event));
      Object.assign(pen, { strokeStyle: colour("ink"), lineWidth: event === selected ? 2 : 1 });
      pen.strokeRect(from - 1, FLAGS + laneOf[event.at] * LANE + 1, Math.max(x(endOf(event)) - from, 1.5) + 2, LANE - 2);
    }
    const told = hovered ?? selected;
    readout.textContent = tame(told
      ? [`e${told.number}  ${wordsOf(told)}`, place(told.where), `at ${duration(told.start)}`, `the call took ${duration(told.length)}`].filter(Boolean).join("  ·  ")
      : `${counted(events.length, "event")}. Click one to open it, drag to pan, scroll to zoom.`);
  }

  let frame = 0;
  const redraw = () => (frame ||= requestAnimationFrame(() => ((frame = 0), draw())));
  function look(from, span) {
    span = clamp(span, Math.min(8, whole), whole);
    from = clamp(from, 0, whole - span);
    view = [from, from + span];
    redraw();
  }
  function reset() {
    whole = events.reduce((most, event) => Math.max(most, endOf(event)), 1);
    look(0, whole);
  }
  function zoom(factor, around = (hovered ?? selected) ? startOf(hovered ?? selected) : (view[0] + view[1]) / 2) {
    const span = clamp((view[1] - view[0]) * factor, Math.min(8, whole), whole);
    look(around - ((around - view[0]) * span) / (view[1] - view[0]), span);
  }
  function reveal(event) {
    const span = view[1] - view[0], isHidden = event && (startOf(event) < view[0] || startOf(event) > view[1]);
    look(isHidden ? startOf(event) - span / 2 : view[0], span);
  }
  function nearest({ offsetX, offsetY }) {
    const lane = Math.floor((offsetY - FLAGS) / LANE);
    let best = null, least = 10;
    for (const event of events) {
      if (lane < 0 ? !flags.has(event.launch) : laneOf[event.at] !== lane) continue;
      const distance = Math.max(x(startOf(event)) - offsetX, offsetX - x(endOf(event)), 0);
      if (distance <= least) [best, least] = [event, distance];
    }
    return offsetX < LABELS - 4 ? null : best;
  }
  fill(canvas, {
    onpointerdown(event) {
      drag = { x: event.offsetX, from: view[0], moved: false };
      canvas.setPointerCapture(event.pointerId);
    },
    onpointermove(event) {
      const span = view[1] - view[0];
      if (drag && (drag.moved ||= Math.abs(event.offsetX - drag.x) > 3)) return look(drag.from - ((event.offsetX - drag.x) / room()) * span, span);
      hovered = nearest(event);
      redraw();
    },
    onpointerup(event) {
      const chosen = !drag?.moved && nearest(event);
      if (chosen) location.hash = hrefOf(chosen);
      drag = null;
    },
    onpointercancel: () => (drag = null),
    onpointerleave: () => ((hovered = null), redraw()),
    onwheel(event) {
      event.preventDefault();
      zoom(Math.exp(clamp(event.deltaY, -200, 200) / 250), valueAt(event.offsetX));
    },
    onkeydown(event) {
      const at = (hovered ?? selected)?.at ?? -1, leap = event.shiftKey ? Math.ceil(events.length / 50) : 1;
      const to = { ArrowLeft: at - leap, ArrowRight: at + leap, Home: 0, End: Infinity }[event.key];
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (to != null) reveal((hovered = events[clamp(to, 0, events.length - 1)]));
      else if (event.key === "Enter" && hovered) location.hash = hrefOf(hovered);
      else if ("+=-".includes(event.key)) zoom(event.key === "-" ? 2 : 0.5);
      else return;
      event.preventDefault();
    },
  }, []);
  const axis = h("select", { "aria-label": "Axis", onchange: () => ((byTime = axis.selectedIndex === 1), reset()) }, h("option", null, "In order"), h("option", null, "Host time"));
  const button = (text, label, onclick) => h("button", { "aria-label": label, onclick }, text);
  const element = h("section.timeline", { hidden: !events.length }, canvas,
    h("div.row", null, readout, axis, button("+", "Zoom in", () => zoom(0.4)), button("−", "Zoom out", () => zoom(2.5)), button("All", "Show all", reset)));
  reset();
  new ResizeObserver(redraw).observe(canvas);
  return { element, redraw, select: (event) => reveal(((hovered = null), (selected = event))) };
}
