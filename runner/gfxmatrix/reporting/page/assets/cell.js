// One cell in full.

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
    make("pre", { tabindex: 0 }, build.flags.join(" ") || "No flags are recorded."),
    (build.dependencies ?? []).map((each) => make("p", {}, `With ${each.name} from ${each.source}: ${each.commit ?? "no commit"}, files ${each.digest}`)),
    kernels.length && make("div", { class: "scrolls", tabindex: 0 }, make("table", {}, head, make("tbody", {}, kernels))),
  );
}

function drawProblem(problem) {
  return make(
    "div",
    {},
    make("p", {}, badge(problem.fails ? "bad" : "warn", problem.kind), " ", make("code", {}, problem.where)),
    copyable("Message", problem.message),
    evidenceBlocks(problem),
  );
}

async function drawResult(row) {
  const [result, more] = [run.rows[row], await loadMore(row)];
  return cellCard(
    result.status,
    result.name,
    result.shortfalls.length && make("ul", { class: "gaps" }, result.shortfalls.map((text) => make("li", {}, text))),
    make("p", {}, make("strong", {}, result.note), ` · ${result.tally}`),
    more.problems.map(drawProblem),
    factList(more.facts),
    result.remedy && titled("Install its toolchain", commandLine(result.remedy)),
    result.status !== "skipped" && titled("Run it again", commandLine(more.command)),
    more.builds.map(drawBuild),
  );
}

function cellCard(status, name, ...content) {
  const close = linkTo({ at: "cells" }, { class: "close whole" }, "All cells");
  return make("div", { class: "card padded" }, make("h2", { class: "title" }, badge(status), make("span", {}, name), close), ...content);
}

const showCell = latestOnly(
  (cell) => Promise.all(rowsOfCell(cell).map(drawResult)),
  (cards, cell) => {
    const absent = () => cellCard("missing", cell, make("p", {}, "This report has no result for this cell."));
    byId("cell").replaceChildren(...(cards.length || !cell ? cards : [absent()]));
    byId("cell").hidden = !cell;
  },
);
