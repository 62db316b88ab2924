// What each worker did, and how long each GPU was held, over the time of its cell.

const CELLS_ON_TIMELINE = 4;
const SLICES = 300;

const isStalled = ({ counts, stalls }) => Boolean(counts.timeout || counts.crashed || stalls.length);

function rowsOnTimeline(cell) {
  if (cell) return rowsOfCell(cell);
  const ran = allRows.filter((row) => Object.keys(run.rows[row].counts).length || isStalled(run.rows[row]));
  const order = (a, b) => isStalled(b) - isStalled(a) || b.duration - a.duration;
  return ran.sort((a, b) => order(run.rows[a], run.rows[b])).slice(0, CELLS_ON_TIMELINE);
}

// A worker that replaces a killed one goes on in its lane.
function lanesOf(tests) {
  const timed = tests.name.map((_, at) => at).filter((at) => tests.started[at] !== null && tests.worker[at] !== null);
  timed.sort((a, b) => tests.started[a] - tests.started[b]);
  const lanes = [];
  for (const [worker, own] of Map.groupBy(timed, (at) => tests.worker[at])) {
    let lane = lanes.find((each) => each.end <= tests.started[own[0]]);
    if (!lane) lanes.push((lane = { workers: [], tests: [] }));
    lane.workers.push(worker);
    lane.tests = lane.tests.concat(own);
    lane.end = tests.started[own.at(-1)] + tests.duration[own.at(-1)];
  }
  return lanes;
}

// Neighbours that are too short to see, and ended alike, are drawn as one bar.
function barsOf(lane, tests, slice) {
  const bars = [];
  for (const at of lane.tests) {
    const [start, outcome, last] = [tests.started[at], tests.outcome[at], bars.at(-1)];
    const end = start + tests.duration[at];
    const joins = last?.outcome === outcome && end - start < slice && last.isShort && start - last.end < slice;
    if (joins && !run.kinds[outcome]) Object.assign(last, { end, count: last.count + 1 });
    else bars.push({ at, start, end, outcome, count: 1, isShort: end - start < slice });
  }
  return bars;
}

function placed(element, start, end, span) {
  element.style.left = `${(100 * start) / span}%`;
  element.style.width = `${(100 * (end - start)) / span}%`;
  return element;
}

function drawBar(names, row, name, bar, span) {
  const what = bar.count > 1 ? count(bar.count, "test") : names.id[name].split("::").at(-1);
  const title = `${bar.outcome}: ${what}, ${seconds(bar.end - bar.start)}`;
  const attributes = { class: `bar ${bar.outcome}`, title };
  const element = ["passed", "skipped", "xfailed"].includes(bar.outcome)
    ? make("span", attributes)
    : testLink(names, row, name, { ...attributes, "aria-label": title }, run.kinds[bar.outcome] && title);
  return placed(element, bar.start, bar.end, span);
}

const labelled = (label, content) => make("div", { class: "lane" }, make("span", { title: label }, label), content);

// An outline for each time that the cell held the GPU, filled where a test ran on it.
function drawGpu(gpu, holds, tests, lanes, span) {
  const onIt = lanes.flatMap((lane) => barsOf({ tests: lane.tests.filter((at) => tests.device[at].split(",").includes(gpu)) }, tests, span / SLICES));
  const outlines = holds.map(({ start, held }) => placed(make("span", { class: "hold" }), start, start + held, span));
  const fills = onIt.map(({ start, end }) => placed(make("span", { class: "bar busy" }), start, end, span));
  const [held, testing] = ["held", "testing"].map((key) => holds.reduce((sum, hold) => sum + hold[key], 0));
  const words = `held ${seconds(held)}, running tests for ${seconds(testing)} (${Math.round((100 * testing) / (held || 1))}%)`;
  return labelled(`GPU ${gpu}`, make("div", {}, make("div", { class: "track" }, outlines, fills), words));
}

function drawCell({ row, tests, lanes }, names, span) {
  const drawLane = (lane) => {
    const bars = barsOf(lane, tests, span / SLICES).map((bar) => drawBar(names, row, tests.name[bar.at], bar, span));
    return labelled(`worker ${lane.workers.join(", ")}`, make("div", { class: "track" }, bars));
  };
  const { name, note, stalls, holds } = run.rows[row];
  const gpus = [...Map.groupBy(holds, (hold) => hold.gpu)].map(([gpu, own]) => drawGpu(gpu, own, tests, lanes, span));
  // A hang in collection or at exit belongs to no test's bar.
  const outside = stalls.map(([kind, where]) => make("span", {}, " ", badge("timeout", kind), ` ${where}`));
  return make("div", {}, make("p", {}, name, make("span", { class: "quiet" }, ` ${note}`), outside), lanes.map(drawLane), gpus);
}

const showTimeline = latestOnly(
  async (cell) => {
    const names = await loadNames();
    const rows = rowsOnTimeline(cell);
    const cells = (await loadTestsOf(rows)).map((tests, at) => ({ row: rows[at], tests, lanes: lanesOf(tests) }));
    return { names, cells: cells.filter(({ row, lanes }) => lanes.length || run.rows[row].stalls.length || run.rows[row].holds.length) };
  },
  ({ names, cells }, cell) => {
    const ends = cells.flatMap(({ row, lanes }) => [
      run.rows[row].duration,
      ...lanes.map((lane) => lane.end),
      ...run.rows[row].holds.map((hold) => hold.start + hold.held),
    ]);
    const span = Math.max(...ends, 0.001);
    const ticks = [0, 1, 2, 3, 4].map((quarter) => make("span", {}, quarter ? seconds((span * quarter) / 4) : "0"));
    const foot = cells.length ? labelled("", make("div", { class: "scale" }, ticks)) : make("p", {}, "No test was timed.");
    byId("lanes").replaceChildren(...cells.map((each) => drawCell(each, names, span)), foot);
    const isChoice = !cell && run.rows.length > CELLS_ON_TIMELINE;
    byId("timeline-note").textContent = isChoice ? "Cells with a hang or crash, then the longest. Choose others in the grid" : "";
  },
);
