// What each worker did, over the time of its cell.

const CELLS_ON_TIMELINE = 4;
const SLICES = 300;

const stalls = (row) => (run.rows[row].counts.timeout ?? 0) + (run.rows[row].counts.crashed ?? 0);

function rowsOnTimeline(cell) {
  if (cell) return rowsOfCell(cell);
  const ran = allRows.filter((row) => Object.keys(run.rows[row].counts).length);
  const order = (a, b) => Math.sign(stalls(b)) - Math.sign(stalls(a)) || run.rows[b].duration - run.rows[a].duration;
  return ran.sort(order).slice(0, CELLS_ON_TIMELINE);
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
    if (joins && outcome !== "timeout" && outcome !== "crashed") Object.assign(last, { end, count: last.count + 1 });
    else bars.push({ at, start, end, outcome, count: 1, isShort: end - start < slice });
  }
  return bars;
}

function drawBar(row, bar, id, span) {
  const what = bar.count > 1 ? count(bar.count, "test") : id.split("::").at(-1);
  const title = `${bar.outcome}: ${what}, ${seconds(bar.end - bar.start)}`;
  const attributes = { class: `bar ${bar.outcome}`, title };
  const element = ["passed", "skipped", "xfailed"].includes(bar.outcome)
    ? make("span", attributes)
    : testLink(row, bar.at, { ...attributes, "aria-label": title }, ["timeout", "crashed"].includes(bar.outcome) && title);
  element.style.left = `${(100 * bar.start) / span}%`;
  element.style.width = `${(100 * (bar.end - bar.start)) / span}%`;
  return element;
}

function drawCell(row, tests, names) {
  const lanes = lanesOf(tests);
  if (!lanes.length) return null;
  const span = Math.max(run.rows[row].duration, ...lanes.map((lane) => lane.end), 0.001);
  const line = (label, content) => make("div", { class: "lane" }, make("span", { title: label }, label), content);
  const drawLane = (lane) => {
    const bars = barsOf(lane, tests, span / SLICES).map((bar) => drawBar(row, bar, names.id[tests.name[bar.at]], span));
    return line(`worker ${lane.workers.join(", ")}`, make("div", { class: "track" }, bars));
  };
  const ticks = [0, 1, 2, 3, 4].map((quarter) => make("span", {}, quarter ? seconds((span * quarter) / 4) : "0"));
  const name = make("p", {}, run.rows[row].name, make("span", { class: "quiet" }, ` ${run.rows[row].note}`));
  return make("div", {}, name, lanes.map(drawLane), line("", make("div", { class: "scale" }, ticks)));
}

const showTimeline = latestOnly(
  async (cell) => {
    const names = await loadNames();
    const drawn = rowsOnTimeline(cell).map(async (row) => drawCell(row, await loadTests(row), names));
    return (await Promise.all(drawn)).filter(Boolean);
  },
  (drawn, cell) => {
    byId("lanes").replaceChildren(...(drawn.length ? drawn : [make("p", { class: "quiet" }, "No test was timed.")]));
    const isChoice = !cell && run.rows.length > drawn.length;
    byId("timeline-note").textContent = isChoice ? "Cells with a hang or crash, then the longest. Choose others in the grid" : "";
  },
);
