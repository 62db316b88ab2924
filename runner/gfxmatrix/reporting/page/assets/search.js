// Which tests a view lists, and in what order.

const URGENCY = { timeout: 9, crashed: 8, error: 7, failed: 6, flaky: 4, not_run: 3, xpassed: 2, passed: 1 };
const urgency = (tests, at) => (URGENCY[tests.outcome[at]] ?? 0) + (tests.fails[at] ? 10 : 0);
const RANKS = new Map([
  ["duration", (tests, at) => tests.duration[at]],
  ["margin", (tests, at) => tests.margin[at] ?? -1],
]);

// For each row, the tests that have the cause there.
function membersOf(names, cause) {
  const members = new Map();
  for (const [rows, numbers] of Object.hasOwn(names.causes, cause) ? names.causes[cause] : []) {
    for (const row of rows) {
      if (!members.has(row)) members.set(row, new Set());
      for (const name of numbers) members.get(row).add(name);
    }
  }
  return members;
}

function rowsToSearch({ cell, show }, members) {
  return allRows.filter((row) => {
    const result = run.rows[row];
    if ((cell && result.cell !== cell) || (members && !members.has(row))) return false;
    return !show || (show === "failing" || show === "new" ? result.failures : result.counts[show]);
  });
}

// The keys of `labels` that a word stands for: those with a word that begins so.
function meanings(word, labels) {
  const fits = ([key, label]) => `${key} ${spaced(key)} ${label}`.toLowerCase().split(" ").some((each) => each.startsWith(word));
  return new Set(Object.entries(labels).filter(fits).map(([key]) => key));
}

// Each word must be found in something that the page says of the test or of its cell.
function wordFilter(query, names) {
  const outcomeLabels = Object.fromEntries(Object.keys(run.signs).map((outcome) => [outcome, run.kinds[outcome] ?? ""]));
  const { none, ...placeLabels } = run.places;
  const words = (query ?? "").toLowerCase().split(/\s+/).filter(Boolean).map((word) => {
    names.lower ??= names.id.map((id, name) => `${names.suite[name]} ${id}`.toLowerCase());
    const inName = names.lower.map((name) => name.includes(word));
    const [outcomes, places] = [meanings(word, outcomeLabels), meanings(word, placeLabels)];
    const isIn = (text) => text && text.toLowerCase().includes(word);
    const fits = (tests, at) =>
      inName[tests.name[at]] || outcomes.has(tests.outcome[at]) || places.has(tests.ranOn[at]) ||
      tests.novelty[at] === word || isIn(tests.message[at]) || isIn(tests.kernel[at]);
    return { word, fits };
  });
  return (row) => {
    const left = words.filter(({ word }) => !run.rows[row].words.includes(word));
    return (tests, at) => left.every(({ fits }) => fits(tests, at));
  };
}

function choiceFilter({ show, place, reason }) {
  const shows = { failing: (tests, at) => tests.fails[at], new: (tests, at) => tests.novelty[at] === "new" };
  const checks = [
    show && (shows[show] ?? ((tests, at) => tests.outcome[at] === show)),
    place && ((tests, at) => tests.ranOn[at] === place),
    reason && ((tests, at) => `${tests.outcome[at]}: ${tests.message[at]}` === reason),
  ].filter(Boolean);
  return (tests, at) => checks.every((check) => check(tests, at));
}

async function findTests(view, limit) {
  const names = await loadNames();
  const members = view.cause && membersOf(names, view.cause);
  const rows = rowsToSearch(view, members);
  const [wordsOf, isChosen, rankOf] = [wordFilter(view.q, names), choiceFilter(view), RANKS.get(view.sort) ?? urgency];
  const functions = new Set();
  // A million tests are not sorted: only the best `limit` so far are kept.
  let [best, lowest, total] = [[], -Infinity, 0];
  const trim = () => (best = best.sort((a, b) => b.rank - a.rank).slice(0, limit));
  (await loadTestsOf(rows)).forEach((tests, index) => {
    const row = rows[index];
    const [hasWords, ofCause] = [wordsOf(row), members && members.get(row)];
    tests.name.forEach((name, at) => {
      if ((ofCause && !ofCause.has(name)) || !isChosen(tests, at) || !hasWords(tests, at)) return;
      total++;
      functions.add(names.function[name]);
      const rank = rankOf(tests, at);
      if (rank > lowest && best.push({ rank, row, at, tests }) > 4 * limit) lowest = trim().at(-1).rank;
    });
  });
  return { names, found: trim(), total, functions: [...functions] };
}
