// One cell, and one test, in full.

const KERNEL_COLUMNS = { vgprs: "VGPRs", sgprs: "SGPRs", lds: "LDS bytes", scratch: "Scratch bytes" };

function drawBuild(build) {
  const numbers = (tag, values) => values.map((value) => make(tag, { class: "number" }, `${value ?? ""}`));
  const kernels = build.kernels.map((kernel) =>
    make("tr", {}, make("td", { class: "name" }, kernel.name), numbers("td", Object.keys(KERNEL_COLUMNS).map((key) => kernel[key]))),
  );
  const head = make("thead", {}, make("tr", {}, make("th", {}, "Kernel"), numbers("th", Object.values(KERNEL_COLUMNS))));
  return make(
    "details",
    {},
    make("summary", {}, `Build: ${build.title}, ${build.ok ? "done" : "failed"} in ${seconds(build.duration)}`),
    make("pre", {}, build.flags.join(" ") || "No flags are recorded."),
    (build.dependencies ?? []).map((each) => make("p", {}, `With ${each.name} from ${each.source}: ${each.commit ?? "no commit"}, files ${each.digest}`)),
    kernels.length && make("div", { class: "scrolls" }, make("table", {}, head, make("tbody", {}, kernels))),
  );
}

function drawProblem(problem) {
  return make(
    "div",
    {},
    make("p", {}, badge(problem.fails ? "bad" : "warn", problem.kind), " ", make("code", {}, problem.where)),
    make("pre", { tabindex: 0 }, problem.message),
    textBlock("Stacks", problem.evidence),
    textBlock("Output", problem.output),
  );
}

async function drawResult(row) {
  const [result, more] = [run.rows[row], await loadMore(row)];
  return cellCard(
    result.status,
    result.name,
    make("p", {}, make("strong", {}, result.note), ` · ${result.tally}`),
    more.problems.map(drawProblem),
    factList(more.facts),
    result.status !== "skipped" && commandLine(more.command),
    more.builds.map(drawBuild),
  );
}

function cellCard(status, name, ...content) {
  const close = make("a", { class: "close", href: "#" }, "All cells");
  return make("div", { class: "card padded" }, make("h2", { class: "title" }, badge(status), name, close), ...content);
}

const showCell = latestOnly(
  (cell) => Promise.all(rowsOfCell(cell).map(drawResult)),
  (cards, cell) => {
    const absent = () => cellCard("missing", cell, make("p", {}, "This report has no result for this cell."));
    byId("cell").replaceChildren(...(cards.length || !cell ? cards : [absent()]));
    byId("cell").hidden = !cell;
  },
);

function drawPast(past, outcome) {
  const dot = (kind, title) => make("i", { class: `dot ${kind}`, role: "img", title, "aria-label": title });
  const dots = past.map((each) => {
    const when = new Date(each.started * 1000).toLocaleString();
    const code = each.commit && `${each.commit.slice(0, 12)}${each.dirty ? " with changes" : ""}`;
    const error = each.margin !== null && `error ${each.margin.toPrecision(3)} ×`;
    return dot(each.outcome, [each.outcome, code, when, error].filter(Boolean).join(", "));
  });
  return titled("History in this cell", make("div", { class: "past" }, dots, " → ", dot(outcome, `${outcome} now`)));
}

async function drawElsewhere(name, own) {
  const links = (await loadTestsOf(allRows)).map((tests, row) => {
    const at = tests.name.indexOf(name);
    if (at < 0 || row === own) return null;
    const outcome = tests.outcome[at];
    const place = tests.ranOn[at] === "none" ? "" : `, ${run.places[tests.ranOn[at]]}`;
    return testLink(row, at, { class: `badge ${outcome}` }, `${run.rows[row].cell}: ${outcome.replace("_", " ")}${place}`);
  });
  return links.some(Boolean) ? titled("In other cells", make("div", { class: "elsewhere" }, links)) : "";
}

async function drawTest(key) {
  const [row, at] = (key ?? "").split(".").map(Number);
  if (!key || !run.rows[row]) return null;
  const [names, tests, more] = await Promise.all([loadNames(), loadTests(row), loadMore(row)]);
  const [name, outcome, test] = [tests.name[at], tests.outcome[at], more.tests[at] ?? {}];
  if (name === undefined) return null;
  const close = make("button", { class: "close", autofocus: "" }, "Close");
  close.onclick = () => byId("test").close();
  const attempts = (test.attempts ?? []).map((each) => `${each.outcome} after ${seconds(each.duration)}: ${each.message}`);
  const panel = make(
    "div",
    {},
    make("h2", { class: "title", id: "test-title" }, badge(outcome), names.id[name], close),
    factList([
      ["Cell", make("a", { href: `#${new URLSearchParams({ cell: run.rows[row].cell })}` }, run.rows[row].name)],
      ["Ran", tests.ranOn[at] === run.rows[row].place ? run.rows[row].note : run.places[tests.ranOn[at]]],
      ["Suite", names.suite[name]],
      ["Time", seconds(tests.duration[at])],
      ["Phase", test.phase],
      ["Place", test.place],
      ["Worker", `${tests.worker[at] ?? ""}`],
      ["Device", test.device],
      ["Largest error", tests.margin[at] !== null && `${tests.margin[at]} × the tolerance`],
      ["Rule", test.rule && `${test.rule}${test.unstable ? " (unstable: it does not fail the run)" : ""}`],
      ["Against the history", run.novelties[tests.novelty[at]]],
    ]),
    textBlock("Message", test.message ?? tests.message[at]),
    more.tests[at] === null && make("p", { class: "quiet" }, "The page had no room for this test's texts. They are in its cell's result.json."),
    (test.command || tests.fails[at]) && titled("Run it again", commandLine(test.command ?? more.command)),
    textBlock("Findings", test.findings),
    textBlock("Stacks", test.evidence),
    textBlock("Traceback", test.details),
    textBlock("Output", test.output),
    textBlock("Earlier attempts", attempts.join("\n")),
    test.past?.length && drawPast(test.past, outcome),
  );
  drawElsewhere(name, row).then((others) => panel.append(others));
  return panel;
}

const showTest = latestOnly(drawTest, (panel) => {
  const dialog = byId("test");
  if (!panel) return dialog.close();
  dialog.replaceChildren(panel);
  if (dialog.open) panel.querySelector(".close").focus();
  else dialog.showModal();
});
