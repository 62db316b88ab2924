// The keyboard. The grid is one stop for Tab; the arrows move within it, and between the tests of the list.

const tiles = [...document.querySelectorAll("#grid .tile")];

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
    byId("tests").scrollIntoView();
    byId("filters").elements.q.focus();
  } else if (event.key.startsWith("Arrow") && event.target.matches("#grid a, #list a, .small-grid a")) {
    event.preventDefault();
    neighbour(event.target, event.key)?.focus();
  }
});
