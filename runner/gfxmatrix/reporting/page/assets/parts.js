// Small pieces of the page. Users' text only ever becomes a text node or an attribute's value.

const LAST_LINES = 20;

const byId = (id) => document.getElementById(id);

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const spaced = (word) => word.replace("_", " ");
const badge = (kind, label = kind) => make("span", { class: `badge ${kind}` }, spaced(label).toUpperCase());
const noveltyTag = (novelty) => novelty && make("span", { class: `tag ${novelty}` }, novelty);
const linkTo = (view, attributes, ...children) => make("a", { ...attributes, href: addressOf(view) }, ...children);

function testLink(names, row, name, attributes, ...children) {
  const { cell, variant } = run.rows[row];
  return linkTo({ test: names.id[name], suite: names.suite[name], of: cell, on: variant }, attributes, ...children);
}

function seconds(duration) {
  if (duration < 1) return `${Math.round(duration * 1000)} ms`;
  return duration < 100 ? `${duration.toFixed(1)} s` : `${(duration / 60).toFixed(1)} min`;
}

function factList(facts) {
  const given = facts.filter(([, value]) => value);
  return make("dl", {}, given.map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))));
}

const titled = (title, ...content) => make("div", {}, make("h3", {}, title), ...content);
const copyButton = (what) => make("button", { class: "copy", "aria-label": `Copy: ${what}` }, "Copy");
const copyable = (title, text) => make("div", { class: "text copyable" }, copyButton(title), make("pre", { tabindex: 0 }, text));
const textBlock = (title, text) => text && titled(title, copyable(title, text));
const foldedBlock = (title, text) => text && make("details", {}, make("summary", {}, title), copyable(title, text));
const commandLine = (command) => make("div", { class: "command copyable" }, make("code", {}, command), copyButton("Command"));

function outputBlocks(output = "") {
  const lines = output.trimEnd().split("\n");
  if (lines.length <= LAST_LINES) return [textBlock("Output", output.trimEnd())];
  return [textBlock("Last output", lines.slice(-LAST_LINES).join("\n")), foldedBlock(`All output, ${count(lines.length, "line")}`, output)];
}

// Of a hang or a crash: the user's own frames and last words first.
const evidenceBlocks = ({ stopped, output, evidence }) => [
  textBlock("Where it stopped", stopped),
  ...outputBlocks(output),
  evidence !== stopped && foldedBlock("All stacks", evidence),
];

function copy(button) {
  getSelection().selectAllChildren(button.closest(".copyable").querySelector("pre, code"));
  // navigator.clipboard is absent on the plain HTTP of many CI servers.
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// Unpacking takes a moment, so an answer can arrive after the next question. Only the latest is drawn.
function latestOnly(prepare, draw) {
  let latest = 0;
  return async (...values) => {
    const turn = ++latest;
    const prepared = await prepare(...values);
    if (turn === latest) draw(prepared, ...values);
  };
}
