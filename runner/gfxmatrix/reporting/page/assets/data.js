// The run, and the blocks that packing.py wrote.

const run = JSON.parse(document.getElementById("run").textContent);
const unpacked = new Map();

function unpack(id, prepare = (data) => data) {
  if (!unpacked.has(id)) {
    const text = atob(document.getElementById(id).textContent);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    unpacked.set(id, new Response(stream).json().then(prepare));
  }
  return unpacked.get(id);
}

const loadNames = () => unpack("names");
const loadMore = (row) => unpack(`more-${row}`);
const loadTests = (row) =>
  unpack(`tests-${row}`, (tests) => {
    for (let at = 1; at < tests.name.length; at++) tests.name[at] += tests.name[at - 1];
    return tests;
  });

// A few at a time, so that the page answers while a million tests are unpacked.
async function loadTestsOf(rows) {
  const loaded = [];
  for (let at = 0; at < rows.length; at += 16) loaded.push(...(await Promise.all(rows.slice(at, at + 16).map(loadTests))));
  return loaded;
}

const allRows = run.rows.map((_, row) => row);
const rowsOfCell = (cell) => allRows.filter((row) => run.rows[row].cell === cell);
