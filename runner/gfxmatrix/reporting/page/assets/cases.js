// Small grids that compare a test, or all the cases of its function, across the cells.

const MOST_CASES = 40;
const COLUMNS_KEPT_APART = 8;
const AXES = ["toolchain", "arch", "dtype"];

const distinct = (values) => [...new Set(values)];

async function resultsOf(names, testFunction) {
  const results = [];
  (await loadTestsOf(allRows)).forEach((tests, row) =>
    tests.name.forEach((name, at) => {
      if (names.function[name] !== testFunction) return;
      results.push({ row, name, label: names.case[name], outcome: tests.outcome[at], ranOn: tests.ranOn[at], urgency: urgency(tests, at) });
    }),
  );
  return results;
}

function drawMark(names, result, isOpen, content) {
  const place = result.ranOn === "none" ? "" : `, ${run.places[result.ranOn]}`;
  const title = `${names.id[result.name].split("::").at(-1)} in ${run.rows[result.row].cell}: ${spaced(result.outcome)}${place}`;
  const attributes = { class: `mark ${result.outcome}`, title, "aria-label": `${content}, ${title}`, "aria-current": isOpen };
  return testLink(names, result.row, result.name, attributes, content);
}

const isSame = (result, open) => result.row === open?.row && result.name === open?.name;
const smallGrid = (head, lines) =>
  make("div", { class: "scrolls" }, make("table", { class: "small-grid" }, make("thead", {}, make("tr", {}, head)), make("tbody", {}, lines)));

// One case, laid out as the grid of cells is.
function drawCaseInCells(names, results, open) {
  const own = results.filter((each) => each.label === names.case[open.name]);
  if (own.length < 2) return null;
  const dtypes = run.dtypes.filter((dtype) => own.some((each) => run.rows[each.row].dtype === dtype));
  const isMixed = distinct(own.map((each) => each.ranOn).filter((place) => place !== "none")).length > 1;
  const words = ({ outcome, ranOn }) => spaced(outcome) + (isMixed && ranOn !== "none" ? ` ${run.places[ranOn]}` : "");
  const lines = [...Map.groupBy(own, ({ row }) => `${run.rows[row].toolchain} ${run.rows[row].arch}`)].map(([title, line]) => {
    const inDtype = (dtype) => line.filter(({ row }) => run.rows[row].dtype === dtype);
    const marks = dtypes.map((dtype) => make("td", {}, inDtype(dtype).map((each) => drawMark(names, each, isSame(each, open), words(each)))));
    return make("tr", {}, make("th", { scope: "row" }, title), marks);
  });
  const head = ["Cell", ...dtypes].map((title) => make("th", { scope: "col" }, title || "Outcome"));
  return make("div", { class: "elsewhere" }, make("h3", {}, "This test in every cell"), smallGrid(head, lines));
}

// Many columns are joined where they ended alike and differ on one axis, so a column's heading is exact.
function columnsOf(results, labels) {
  const cells = Map.groupBy(results, ({ row }) => `${run.rows[row].cell} ${run.rows[row].variant}`);
  let columns = [...cells.values()].map((own) => {
    const byLabel = new Map(own.map((each) => [each.label, each]));
    const pattern = labels.map((label) => `${byLabel.get(label)?.outcome} ${byLabel.get(label)?.ranOn}`).join();
    return { cells: [byLabel], pattern, values: AXES.map((axis) => [run.rows[own[0].row][axis]]) };
  });
  for (const axis of columns.length > COLUMNS_KEPT_APART ? [2, 1, 0] : []) {
    const alike = Map.groupBy(columns, ({ pattern, values }) => JSON.stringify([pattern, values.toSpliced(axis, 1)]));
    columns = [...alike.values()].map((group) => ({
      ...group[0],
      cells: group.flatMap((each) => each.cells),
      values: group[0].values.with(axis, distinct(group.flatMap((each) => each.values[axis]))),
    }));
  }
  return columns;
}

function drawColumnHead({ cells, values }, valuesInAll) {
  const lines = values.map((own, axis) => (own.length > 1 && own.length === valuesInAll[axis] ? `any ${AXES[axis]}` : own.join(", ")));
  const places = distinct([...cells[0].values()].map((each) => each.ranOn)).filter((place) => place !== "none");
  const where = [cells.length > 1 && count(cells.length, "cell"), ...places.map((place) => run.places[place])];
  const heading = [lines.map((line) => make("span", {}, `${line} `)), make("small", {}, where.filter(Boolean).join(", "))];
  return make("th", { scope: "col" }, make("div", { class: "column" }, ...heading));
}

function labelsToShow(results, openLabel) {
  const all = distinct(results.map((each) => each.label));
  const byUrgency = distinct([openLabel, ...results.toSorted((a, b) => b.urgency - a.urgency).map((each) => each.label)]);
  const kept = new Set(byUrgency.filter((label) => label !== undefined).slice(0, MOST_CASES));
  return { labels: all.filter((label) => kept.has(label)), total: all.length };
}

function drawCases(names, results, open) {
  const { labels, total } = labelsToShow(results, open && names.case[open.name]);
  const columns = columnsOf(results, labels);
  const valuesInAll = AXES.map((_, axis) => distinct(columns.flatMap((column) => column.values[axis])).length);
  const markOf = ({ cells }, label) => {
    const own = cells.map((cell) => cell.get(label));
    const result = own[0] && (own.find((each) => each.row === open?.row) ?? own[0]);
    return make("td", {}, result && drawMark(names, result, isSame(result, open), run.signs[result.outcome]));
  };
  const lines = labels.map((label) =>
    make("tr", {}, make("th", { scope: "row", class: "name" }, label || "the test"), columns.map((column) => markOf(column, label))),
  );
  const legend = distinct(results.map((each) => each.outcome)).map((outcome) => `${run.signs[outcome]} ${spaced(outcome)}`);
  const part = labels.length < total ? `The worst ${labels.length} of ` : "";
  return make(
    "div",
    { class: "cases" },
    make("h3", {}, `${part}${count(total, "case")} of `, make("code", {}, names.functions[names.function[results[0].name]])),
    smallGrid([make("th", { scope: "col" }, "Case"), ...columns.map((column) => drawColumnHead(column, valuesInAll))], lines),
    make("p", { class: "quiet" }, legend.join(" · ")),
  );
}
