// One test in full, in a panel.

function drawPast(past, outcome) {
  const dot = (kind, title) => make("i", { class: `dot ${kind}`, role: "img", title, "aria-label": title }, run.signs[kind]);
  const dots = past.map((each) => {
    const when = new Date(each.started * 1000).toLocaleString();
    const code = each.commit && `${each.commit.slice(0, 12)}${each.dirty ? " with changes" : ""}`;
    const error = each.margin !== null && `error ${each.margin.toPrecision(3)} ×`;
    return dot(each.outcome, [each.outcome, code, when, error].filter(Boolean).join(", "));
  });
  return titled("History in this cell", make("div", { class: "past" }, dots, " → ", dot(outcome, `${outcome} now`)));
}

// Of several results, the one that the link names, or else the worst.
async function locate(names, { test, suite, of, on }) {
  const rows = of ? rowsOfCell(of) : allRows;
  const found = (await loadTestsOf(rows)).flatMap((tests, index) => {
    const at = tests.name.findIndex((name) => names.id[name] === test && (!suite || names.suite[name] === suite));
    return at < 0 ? [] : [{ row: rows[index], at, tests, name: tests.name[at] }];
  });
  found.sort((a, b) => urgency(b.tests, b.at) - urgency(a.tests, a.at));
  return found.find(({ row }) => run.rows[row].variant === on) ?? found[0];
}

function testPanel(outcome, id, ...content) {
  const close = make("button", { class: "close", autofocus: "" }, "Close");
  close.onclick = () => byId("test").close();
  const title = make("h2", { id: "test-title" }, badge(outcome), " ", id);
  return make("div", {}, make("div", { class: "title" }, title, close), ...content);
}

function absentTest({ test, of }) {
  const search = linkTo({ q: test }, {}, "Search for it");
  return testPanel("missing", test, make("p", {}, `This report has no such test${of ? ` in ${of}` : ""}. `, search));
}

function testTexts(outcome, test, command) {
  const again = command && titled("Run it again", commandLine(command));
  const findings = textBlock("Findings", test.findings);
  if (run.kinds[outcome]) return [...evidenceBlocks(test), foldedBlock("Traceback", test.details), findings, again];
  return [again, findings, textBlock("Traceback", test.details), ...evidenceBlocks(test)];
}

function testFacts(names, { at, tests, name }, test) {
  return factList([
    ["Suite", names.suite[name]],
    ["Time", tests.ranOn[at] !== "none" && seconds(tests.duration[at])],
    ["Phase", test.phase],
    ["Place", test.place],
    ["Worker", `${tests.worker[at] ?? ""}`],
    ["Device", test.device],
    ["Largest error", tests.margin[at] !== null && `${tests.margin[at]} × the tolerance`],
    ["Rule", test.rule && `${test.rule}${test.unstable ? " (unstable: it does not fail the run)" : ""}`],
    ["Against the history", run.novelties[tests.novelty[at]]],
  ]);
}

async function drawComparisons(names, open) {
  const results = await resultsOf(names, names.function[open.name]);
  const hasCases = results.some((each) => each.label !== names.case[open.name]);
  return make("div", {}, drawCaseInCells(names, results, open), hasCases && drawCases(names, results, open));
}

async function drawTest(view) {
  if (!view.test) return null;
  const names = await loadNames();
  const open = await locate(names, view);
  if (!open) return absentTest(view);
  const { row, at, tests } = open;
  const [result, more] = [run.rows[row], await loadMore(row)];
  const [outcome, test] = [tests.outcome[at], more.tests[at] ?? {}];
  const where = tests.ranOn[at] === result.place ? result.note : run.places[tests.ranOn[at]];
  const attempts = (test.attempts ?? []).map((each) => `${each.outcome} after ${seconds(each.duration)}: ${each.message}`);
  const panel = testPanel(
    outcome,
    view.test,
    make("p", { class: "quiet" }, linkTo({ cell: result.cell }, {}, result.name), ` · ${where}`),
    textBlock("Message", test.message ?? tests.message[at]),
    more.tests[at] === null && make("p", { class: "quiet" }, "The page had no room for this test's texts. They are in its cell's result.json."),
    testTexts(outcome, test, test.command ?? (tests.fails[at] && more.command)),
    textBlock("Earlier attempts", attempts.join("\n")),
    testFacts(names, open, test),
    test.past?.length && drawPast(test.past, outcome),
  );
  drawComparisons(names, open).then((grids) => panel.append(grids));
  return panel;
}

const showTest = latestOnly(drawTest, (panel) => {
  const dialog = byId("test");
  if (!panel) return dialog.close();
  dialog.replaceChildren(panel);
  if (dialog.open) panel.querySelector(".close").focus();
  else dialog.showModal();
});
