// Connects the address, the links and the filters to what is shown.

const filters = byId("filters");
const fields = [...filters.elements].filter((field) => field.name);
const { dataset } = document.documentElement;
let [shown, pressed, inputs, scrolling] = [null, null, 0, 0];

async function update() {
  const [before, view] = [shown, { ...currentView(), limit: history.state?.limit ?? PAGE }];
  shown = view;
  const changed = (...keys) => !before || keys.some((key) => before[key] !== view[key]);
  for (const field of fields) if (field.value !== (view[field.name] ?? "")) field.value = view[field.name] ?? "";
  const drawing = [];
  if (changed(...Object.keys(NO_TEST))) drawing.push(showTest(view));
  if (changed("cell")) {
    for (const tile of tiles) tile.ariaCurrent = tile.dataset.cell === view.cell ? "true" : null;
    drawing.push(showCell(view.cell), showTimeline(view.cell));
  }
  if (changed("cell", "limit", ...LIST_FILTERS)) drawing.push(showList(currentView(), view.limit));
  await Promise.all(drawing);
}

// What is drawn moves what is below it, so the page scrolls once more after that, unless the reader has taken over.
async function updateAndScroll(scroll) {
  const before = inputs;
  scroll();
  await update();
  if (inputs === before) scroll();
}

function reveal(view) {
  const section = byId(sectionOf(view));
  if (!byId("test").open) section?.focus({ preventScroll: true });
  section?.scrollIntoView();
}

// A test opens over the view, and a section is a place within it. Any other link is a whole view.
function follow(link) {
  const [wanted, now] = [viewOf(link.hash), currentView()];
  if (wanted.test) {
    // `depth` counts the steps back to where the panel was closed, if there is such an entry.
    const depth = now.test ? history.state?.depth && history.state.depth + 1 : 1;
    enter({ ...now, ...wanted }, { depth });
    return update();
  }
  const isSection = !link.hash.includes("=") && !link.matches(".whole");
  const view = isSection ? { ...now, ...wanted } : { ...wanted, theme: now.theme };
  enter(view, isSection ? {} : { limit: PAGE });
  return updateAndScroll(() => reveal(view));
}

// The words of one search are one step back, and none if they are deleted again.
function filter(changes, isTyping) {
  const view = { ...currentView(), ...changes, at: "tests" };
  const typedFrom = isTyping && history.state?.typedFrom;
  if (typedFrom === addressOf(view)) return history.back();
  if (typedFrom) amendEntry({ limit: PAGE }, view);
  else enter(view, { limit: PAGE, typedFrom: isTyping && addressOf(currentView()) });
  return update();
}

function leaveTest() {
  if (byId("test").open || !currentView().test) return;
  if (history.state?.depth) return history.go(-history.state.depth);
  enter({ ...currentView(), ...NO_TEST });
  update();
}

function setTheme(theme = "") {
  dataset.theme = theme;
  if ((currentView().theme ?? "") !== theme) amendEntry({}, { ...currentView(), theme });
}

// By a link from outside, by Back or Forward, or by a reload.
function arrive() {
  const entry = history.state;
  return updateAndScroll(() => (entry?.opened ? restorePosition(entry) : reveal(currentView())));
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    follow(link);
  } else if (event.target.matches(".copy")) copy(event.target);
});

// Only a press that begins and ends beside the panel closes it: a selection may be dragged out of it.
byId("test").onpointerdown = ({ target }) => (pressed = target);
byId("test").onpointerup = ({ target }) => (pressed = pressed === target ? target : null);
byId("test").addEventListener("click", () => pressed === byId("test") && byId("test").close());
byId("test").onclose = leaveTest;

// A search is of all tests, not of those that a link has listed.
filters.oninput = ({ target: { name, value } }) => (name === "q" ? filter({ q: value, cause: "", reason: "" }, true) : filter({ [name]: value }));
filters.onsubmit = (event) => event.preventDefault();
filters.onreset = () => filter(Object.fromEntries(["cell", ...LIST_FILTERS].map((key) => [key, ""])));
byId("more").onclick = () => {
  amendEntry({ limit: shown.limit * 4 });
  update();
};
byId("theme").onclick = () => {
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  setTheme(isDark ? "light" : "dark");
};

for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, () => inputs++, { passive: true });
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(notePosition, 200);
});
addEventListener("beforeunload", notePosition);
addEventListener("popstate", ({ state }) => {
  // The theme is the reader's, so Back leaves it alone. An address that is typed in may bring its own.
  setTheme((!state && currentView().theme) || dataset.theme);
  arrive();
});

history.scrollRestoration = "manual";
dataset.theme = currentView().theme ?? "";
for (const element of document.querySelectorAll(".unscripted")) element.remove();
for (const element of document.querySelectorAll(".scripted")) element.hidden = false;
// The diagnosis and the grid are painted before any test is unpacked.
requestAnimationFrame(() => setTimeout(arrive));
