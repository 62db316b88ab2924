// Connects the address, the filters and the keyboard to what is shown.

const filters = byId("filters");
const fields = [...filters.elements].filter((field) => field.name);
const tiles = [...document.querySelectorAll("#grid .tile")];
let [shown, limit] = [null, PAGE];

async function update() {
  const [before, now] = [shown, state()];
  shown = now;
  const changed = (...keys) => !before || keys.some((key) => before[key] !== now[key]);
  for (const field of fields) if (field.value !== (now[field.name] ?? "")) field.value = now[field.name] ?? "";
  const drawing = [];
  if (changed("test")) drawing.push(showTest(now.test));
  if (changed("cell")) {
    for (const tile of tiles) tile.ariaCurrent = tile.dataset.cell === now.cell ? "true" : null;
    drawing.push(showCell(now.cell), showTimeline(now.cell));
  }
  if (changed("cause", ...fields.map((field) => field.name))) drawing.push(showTests(now, (limit = PAGE)));
  await Promise.all(drawing);
}

function go(hash, how = "pushState") {
  history[how](null, "", hash);
  return update();
}

function reveal(id) {
  byId(id).focus({ preventScroll: true });
  byId(id).scrollIntoView();
}

async function follow(link) {
  const target = link.hash.slice(1);
  if (byId(target)) return reveal(target);
  const { test, cell, cause } = Object.fromEntries(new URLSearchParams(target));
  await go(test ? address({ test }) : `#${target}`);
  if (!test) reveal(cause ? "tests" : cell ? "cell" : "cells");
}

async function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  // navigator.clipboard is absent on the plain HTTP of many CI servers.
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    follow(link);
  } else if (event.target.matches(".copy")) copy(event.target);
  else if (event.target === byId("test")) event.target.close();
});

filters.oninput = ({ target }) => go(address({ [target.name]: target.value }), "replaceState");
filters.onsubmit = (event) => event.preventDefault();
filters.onreset = () => go("#");
byId("more").onclick = () => showTests(shown, (limit *= 4));
byId("test").onclose = () => byId("test").open || go(address({ test: "" }), "replaceState");
byId("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
};

// The grid is one stop for Tab. The arrows move within it, and between the tests of the list.
function neighbour(link, key) {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[key];
  const column = link.closest("td").cellIndex;
  const isVertical = key === "ArrowDown" || key === "ArrowUp";
  const links = [...link.closest("table").querySelectorAll("a")];
  const line = links.filter((each) => !isVertical || each.closest("td").cellIndex === column);
  return line[line.indexOf(link) + step];
}

tiles.slice(1).forEach((tile) => (tile.tabIndex = -1));
byId("grid").addEventListener("focusin", ({ target }) => tiles.forEach((tile) => (tile.tabIndex = tile === target ? 0 : -1)));

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "/" && !event.target.matches("input") && !byId("test").open) {
    event.preventDefault();
    reveal("tests");
    filters.elements.q.focus();
  } else if (event.key.startsWith("Arrow") && event.target.matches("#grid a, #list a")) {
    event.preventDefault();
    neighbour(event.target, event.key)?.focus();
  }
});

addEventListener("popstate", update);
document.documentElement.classList.add("live");
// The diagnosis and the grid are painted before any test is unpacked.
requestAnimationFrame(() =>
  setTimeout(async () => {
    await update();
    if (shown.cell && !shown.test) reveal("cell");
  }),
);
