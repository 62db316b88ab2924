// Small pieces of the page. Users' text only ever becomes a text node or an attribute's value.

const byId = (id) => document.getElementById(id);

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const badge = (kind, label = kind) =>
  make("span", { class: `badge ${kind}` }, label.replace("_", " ").toUpperCase());
const noveltyTag = (novelty) => novelty && make("span", { class: `tag ${novelty}` }, novelty);
const testLink = (row, position, attributes, ...children) =>
  make("a", { ...attributes, href: `#test=${row}.${position}` }, ...children);

function seconds(duration) {
  if (duration < 1) return `${Math.round(duration * 1000)} ms`;
  return duration < 100 ? `${duration.toFixed(1)} s` : `${(duration / 60).toFixed(1)} min`;
}

function factList(facts) {
  const given = facts.filter(([, value]) => value);
  return make("dl", {}, given.map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))));
}

const titled = (title, ...content) => make("div", {}, make("h3", {}, title), ...content);
const textBlock = (title, text) => text && titled(title, make("pre", { tabindex: 0 }, text));
const commandLine = (command) =>
  make("div", { class: "command" }, make("code", {}, command), make("button", { class: "copy" }, "Copy"));

// Unpacking takes a moment, so an answer can arrive after the next question. Only the latest is drawn.
function latestOnly(prepare, draw) {
  let latest = 0;
  return async (...values) => {
    const turn = ++latest;
    const prepared = await prepare(...values);
    if (turn === latest) draw(prepared, ...values);
  };
}
