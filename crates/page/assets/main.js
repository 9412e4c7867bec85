// The frame around the views, their addresses, and the keys.

const TABS = ["overview", "findings", "flow", "kernels", "buffers"];
const timeline = makeTimeline(), main = h("main", { tabindex: -1 });
const tabs = TABS.map((name) => h("a", { href: `#${name}` }, name[0].toUpperCase() + name.slice(1), name === "findings" && grave.length > 0 && [" ", badge(grave.some((it) => it.severity === "error") ? "error" : "warning", grave.length)]));

function route() {
  const [word, argument] = location.hash.slice(1).split("/"), number = Number(argument);
  const name = Object.hasOwn(VIEWS, word) ? word : "overview", pressed = document.activeElement?.dataset.key;
  refill(main, VIEWS[name](number) ?? [heading(`This page has no ${name} ${argument}`), bullets(D.about.leftOut.map(prose))]);
  const tab = { finding: "findings", launch: "flow", kernel: "kernels", buffer: "buffers" }[name] ?? name;
  tabs.forEach((link, at) => (TABS[at] === tab ? link.setAttribute("aria-current", "page") : link.removeAttribute("aria-current")));
  const launch = name === "launch" ? number : name === "finding" ? findings.find((it) => it.number === number)?.launch : null;
  timeline.select(name === "flow" ? events.find((event) => event.number === number) : eventOfLaunch.get(launch));
  document.title = tame(`${D.about.title}: ${name} ${argument ?? ""}`).trim();
  // What had the focus is gone, unless it is in the frame.
  if (document.activeElement === document.body) (main.querySelector(`[data-key="${pressed}"]:enabled`) ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
  main.querySelector("tr.current")?.scrollIntoView({ block: "center" });
}

function setDark(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  timeline.redraw();
}
const toggleTheme = () => setDark(!document.documentElement.classList.contains("dark"));

// A launch's number, an event, or a part of a name.
function goTo(event) {
  event.preventDefault();
  const text = finder.value.trim().toLowerCase();
  const named = [...[...kernels.values()].map((it) => [it.name, `#kernel/${it.number}`]), ...D.buffers.map((it) => [it.name, `#buffer/${it.number}`])];
  const found = named.find(([name]) => name.toLowerCase() === text) ?? named.find(([name]) => name.toLowerCase().includes(text));
  const target = /^\d+$/.test(text) ? `#launch/${text}` : /^e\d+$/.test(text) ? `#flow/${text.slice(1)}` : found?.[1];
  finder.setCustomValidity(target ? "" : "No kernel or buffer has that in its name.");
  if (!finder.reportValidity()) return;
  finder.value = "";
  finder.blur();
  location.hash = target;
}
const finder = h("input", { type: "search", placeholder: "Launch number or name", "aria-label": "Go to a launch, a kernel or a buffer", oninput: () => finder.setCustomValidity("") });

addEventListener("keydown", (event) => {
  if (event.key === "Escape") return document.activeElement.blur();
  if (event.target.matches("input, select") || event.metaKey || (!event.getModifierState("AltGraph") && (event.ctrlKey || event.altKey))) return;
  if (event.key === "/") finder.focus();
  else if (event.key === "t") toggleTheme();
  else if (event.key === "[" || event.key === "]") main.querySelector(`[data-key="${event.key}"]`)?.click();
  else if (TABS[event.key - 1]) location.hash = `#${TABS[event.key - 1]}`;
  else return;
  event.preventDefault();
});
addEventListener("hashchange", route);

const preference = matchMedia("(prefers-color-scheme: dark)");
preference.addEventListener("change", () => setDark(preference.matches));
setDark(preference.matches);
document.body.append(
  h("header", null, h("b", null, "warptape"), h("span.title.mono", null, D.about.title), h("nav", null, tabs), h("form", { onsubmit: goTo }, finder), h("button", { onclick: toggleTheme }, "Theme")),
  timeline.element,
  main,
);
route();
