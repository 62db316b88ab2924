// The list of tests, with its search and filters.

const PAGE = 50;
const URGENCY = { timeout: 9, crashed: 8, error: 7, failed: 6, flaky: 4, not_run: 3, xpassed: 2, passed: 1 };
const RANKS = {
  duration: (tests, at) => tests.duration[at],
  margin: (tests, at) => tests.margin[at] ?? -1,
  outcome: (tests, at) => (URGENCY[tests.outcome[at]] ?? 0) + (tests.fails[at] ? 10 : 0),
};

function rowsToSearch({ cell, cause, show }) {
  const rows = run.causes[cause] ?? allRows;
  return rows.filter((row) => {
    const result = run.rows[row];
    if (cell && result.cell !== cell) return false;
    return !show || (show === "failing" || show === "new" ? result.failures : result.counts[show]);
  });
}

// Each word must be in the test's id or suite, its cell's name, or its message.
function wordFilter(query, names) {
  const words = (query ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length) names.lower ??= names.id.map((id, name) => `${names.suite[name]} ${id}`.toLowerCase());
  const inName = new Map(words.map((word) => [word, names.lower.map((name) => name.includes(word))]));
  return (cell) => {
    const left = words.filter((word) => !cell.toLowerCase().includes(word)).map((word) => [word, inName.get(word)]);
    return (name, message) => left.every(([word, has]) => has[name] || (message && message.toLowerCase().includes(word)));
  };
}

function outcomeFilter(show) {
  if (show === "failing") return (tests, at) => tests.fails[at];
  if (show === "new") return (tests, at) => tests.novelty[at] === "new";
  return (tests, at) => !show || tests.outcome[at] === show;
}

async function findTests(filters, limit) {
  byId("tests").setAttribute("aria-busy", true);
  const rows = rowsToSearch(filters);
  const [names, loaded] = await Promise.all([loadNames(), loadTestsOf(rows)]);
  const ofCause = names.causes[filters.cause] && new Set(names.causes[filters.cause]);
  const [wordsOf, hasOutcome] = [wordFilter(filters.q, names), outcomeFilter(filters.show)];
  const rankOf = RANKS[filters.sort] ?? RANKS.outcome;
  // A million tests are not sorted: only the best `limit` so far are kept.
  let [best, lowest, total] = [[], -Infinity, 0];
  const trim = () => (best = best.sort((a, b) => b.rank - a.rank).slice(0, limit));
  loaded.forEach((tests, index) => {
    const hasWords = wordsOf(run.rows[rows[index]].name);
    tests.name.forEach((name, at) => {
      if (ofCause && !(ofCause.has(name) && tests.outcome[at] !== "passed")) return;
      if (filters.place && tests.ranOn[at] !== filters.place) return;
      if (!hasOutcome(tests, at) || !hasWords(name, tests.message[at])) return;
      total++;
      const rank = rankOf(tests, at);
      if (rank > lowest && best.push({ rank, row: rows[index], at, tests }) > 4 * limit) lowest = trim().at(-1).rank;
    });
  });
  return { names, found: trim(), total };
}

function testRow(names, { row, at, tests }) {
  const [outcome, place] = [tests.outcome[at], run.places[tests.ranOn[at]]];
  const message = tests.message[at] && make("div", { class: "quiet" }, tests.message[at]);
  return make(
    "tr",
    {},
    make("td", { class: "nowrap" }, badge(outcome), noveltyTag(tests.novelty[at])),
    make("td", { class: "name" }, testLink(row, at, {}, names.id[tests.name[at]]), message),
    make("td", { class: "nowrap" }, run.rows[row].cell, make("span", { class: "quiet" }, ` ${place}`)),
    make("td", { class: "number" }, tests.ranOn[at] !== "none" && seconds(tests.duration[at])),
    make("td", { class: "number" }, tests.margin[at] !== null && `${tests.margin[at]} ×`),
  );
}

const showTests = latestOnly(findTests, ({ names, found, total }, filters) => {
  byId("list").tBodies[0].replaceChildren(...found.map((each) => testRow(names, each)));
  const part = found.length < total ? `The first ${found.length} of ` : "";
  const why = run.causes[filters.cause] ? " with the chosen cause" : "";
  byId("found").textContent = total ? `${part}${count(total, "test")}${why}` : "No test matches";
  byId("more").hidden = found.length === total;
  byId("tests").setAttribute("aria-busy", false);
});
