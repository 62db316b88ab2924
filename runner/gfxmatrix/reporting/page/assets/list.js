// The list of tests, and what narrows it.

const PAGE = 50;
const SHORT_LIST = 20;
const FUNCTIONS_COMPARED = 3;

function testRow(names, { row, at, tests }) {
  const [name, outcome, place] = [tests.name[at], tests.outcome[at], run.places[tests.ranOn[at]]];
  const message = tests.message[at] && make("div", { class: "quiet" }, tests.message[at]);
  return make(
    "tr",
    {},
    make("td", { class: "nowrap" }, badge(outcome), noveltyTag(tests.novelty[at])),
    make("td", { class: "name" }, testLink(names, row, name, {}, names.id[name]), message),
    make("td", { class: "cell" }, run.rows[row].cell, make("span", { class: "quiet" }, ` ${place}`)),
    make("td", { class: "number" }, tests.ranOn[at] !== "none" && seconds(tests.duration[at])),
    make("td", { class: "number", "data-label": "error" }, tests.margin[at] !== null && `${tests.margin[at]} ×`),
  );
}

// The filters that no field of the form shows, and a way out of a list that they have emptied.
function drawNarrowing(view, total) {
  const chip = (key, text) => view[key] && linkTo({ ...view, ...NO_TEST, [key]: "", at: "tests" }, { class: "chip whole", title: "Remove this filter" }, `${text} ✕`);
  const cause = Object.hasOwn(run.causes, view.cause) ? `Cause: ${run.causes[view.cause]}` : "A cause that this report does not have";
  const isNarrowed = ["cell", "show", "place", "cause", "reason"].some((key) => view[key]);
  const widen = !total && isNarrowed && linkTo({ q: view.q, at: "tests" }, { class: "whole" }, "Search all tests");
  return [chip("cause", cause), chip("reason", view.reason), widen].filter(Boolean);
}

async function prepareList(view, limit) {
  byId("tests").ariaBusy = true;
  const { names, found, total, functions } = await findTests(view, limit);
  const compared = (view.q || view.cause) && functions.length <= FUNCTIONS_COMPARED ? functions : [];
  const results = await Promise.all(compared.map((each) => resultsOf(names, each)));
  const grids = results.filter((each) => each.length > 1).map((each) => make("div", { class: "card padded" }, drawCases(names, each)));
  return { rows: found.map((each) => testRow(names, each)), total, grids };
}

const showList = latestOnly(prepareList, ({ rows, total, grids }, view) => {
  byId("narrowed").replaceChildren(...drawNarrowing(view, total));
  byId("functions").replaceChildren(...grids);
  // The grids sum up a long list, and must not push a short one out of sight.
  byId("list").parentElement[total > SHORT_LIST ? "before" : "after"](byId("functions"));
  byId("list").tBodies[0].replaceChildren(...rows);
  const part = rows.length < total ? `The first ${rows.length} of ` : "";
  byId("found").textContent = total ? `${part}${count(total, "test")}` : "No test matches";
  byId("more").hidden = rows.length === total;
  byId("tests").ariaBusy = false;
});
