// The view is in the address, so that it can be shared. What only Back and reload need is in the history's entry.

const LIST_FILTERS = ["q", "show", "place", "sort", "cause", "reason"];
const NO_TEST = { test: "", suite: "", of: "", on: "" };

// A section alone is written as `#skips`, which works without this script too.
const viewOf = (hash) => (hash.includes("=") ? Object.fromEntries(new URLSearchParams(hash.slice(1))) : { at: hash.slice(1) });
const currentView = () => viewOf(location.hash);

const impliedSection = (view) => (LIST_FILTERS.some((key) => view[key]) ? "tests" : view.cell ? "cell" : "");
const sectionOf = (view) => view.at || impliedSection(view);

function addressOf(view) {
  const given = Object.entries(view).filter(([key, value]) => value && !(key === "at" && value === impliedSection(view)));
  return given.length === 1 && given[0][0] === "at" ? `#${view.at}` : `#${new URLSearchParams(given.sort())}`;
}

const isCurrent = (view) => addressOf(view) === addressOf(currentView());
const amendEntry = (notes, view) => history.replaceState({ ...history.state, ...notes }, "", view && addressOf(view));

function notePosition() {
  amendEntry({ top: scrollY, opened: [...document.querySelectorAll(".cause[open]")].map((cause) => cause.id) });
}

function restorePosition({ top, opened }) {
  for (const cause of document.querySelectorAll(".cause")) cause.open = opened.includes(cause.id);
  scrollTo(0, top);
}

// A view that is already shown makes no entry, so that every step back changes something.
function enter(view, notes = {}) {
  if (isCurrent(view)) return;
  notePosition();
  const { top, opened, limit } = history.state;
  history.pushState({ top, opened, limit, ...notes }, "", addressOf(view));
}
