"use strict";
// Text from the trial reaches the page only through textContent and the canvas.
const data = JSON.parse(document.getElementById("data").textContent);
const rows = data.rows.map(([t, lane, text, tone, note, changed]) => ({t, lane, text, tone, note, changed}));
const LANES = ["faults", "steps", "writes", "reads", "deliveries", "registry", "services", "objects", "events", "logs", "housekeeping"];
const ROW = 20, BAND = 16, LABEL = 300, AXIS = 18;
const [list, sheet, filter, detail, count, controls] =
  ["list", "rows", "filter", "detail", "count", "controls"].map(id => document.getElementById(id));
const canvas = document.querySelector("canvas");
const hidden = new Set(["reads", "housekeeping"]);
const present = LANES.filter(lane => rows.some(row => row.lane === lane));
const broken = data.breakAt === null ? null : rows[indexAt(rows, data.breakAt - 1e-5)];
let shown = [], chosen = 0, zoom = 1, tracks = [];

function element(tag, text, parent, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text, className}));
}

function indexAt(among, t) {
  let low = 0, high = among.length - 1;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (among[middle].t < t) low = middle + 1; else high = middle;
  }
  return low;
}

function searchable(row) {
  return row.words ??= [row.text, row.note, row.changed ?? ""].join(" ").toLowerCase();
}

function narrow() {
  const before = shown[chosen];
  const words = filter.value.toLowerCase().split(/\s+/).filter(word => word && word !== "-");
  const fits = row => words.every(word =>
    word[0] === "-" ? !searchable(row).includes(word.slice(1)) : searchable(row).includes(word));
  shown = rows.filter(row => !hidden.has(row.lane) && fits(row));
  sheet.style.height = `${shown.length * ROW}px`;
  count.textContent = `${shown.length} of ${rows.length} rows`;
  const ticked = present.filter(lane => lane !== "faults" && lane !== "steps" && !hidden.has(lane))
    .map(lane => ({label: lane, ticks: shown.filter(row => row.lane === lane)}));
  const banded = data.bands.map(([label, spans]) => ({label, spans}));
  const cut = banded.findIndex(track => track.label === "steps") + 1;
  tracks = [...banded.slice(0, cut), ...ticked, ...banded.slice(cut)];
  choose(shown.includes(before) ? shown.indexOf(before) : indexAt(shown, before?.t ?? 0), true);
}

function choose(index, centre = false) {
  chosen = Math.max(0, Math.min(shown.length - 1, index));
  const top = chosen * ROW, room = list.clientHeight;
  list.scrollTop = centre ? top - room / 2 : Math.min(top, Math.max(list.scrollTop, top + ROW - room));
  drawRows();
  drawDetail();
  drawLanes();
}

// Only the rows in sight exist, so their number does not matter.
function drawRows() {
  const first = Math.floor(list.scrollTop / ROW);
  sheet.replaceChildren();
  shown.slice(first, first + list.clientHeight / ROW + 2).forEach((row, offset) => {
    const text = `${row.t.toFixed(3).padStart(8)}  ${row.lane.padEnd(10)}  ${row.text}`;
    const line = element("div", text, sheet, `row ${row.tone} ${row === broken ? "break" : ""}`);
    Object.assign(line, {id: `row-${first + offset}`, role: "option", ariaSelected: first + offset === chosen});
    line.style.top = `${(first + offset) * ROW}px`;
    line.onmousedown = event => { event.preventDefault(); list.focus(); choose(first + offset); };
  });
  list.setAttribute("aria-activedescendant", `row-${chosen}`);
}

function drawDetail() {
  const row = shown[chosen];
  detail.replaceChildren();
  if (!row) return void element("p", "No row fits the filter.", detail);
  if (row === broken) element("p", "The break first shows here.", detail, "bad");
  element("p", `${row.t.toFixed(3)} s  ${row.text}`, detail);
  element("p", row.note, detail, "faint");
  for (const [field, was, is] of row.changed ?? []) {
    element("div", field, detail);
    if (was) element("div", `− ${was}`, detail, "value bad");
    if (is) element("div", `+ ${is}`, detail, "value passed");
  }
}

function view() {
  const width = Math.max(data.until - data.from, 0.001) / zoom, centre = shown[chosen]?.t ?? 0;
  const from = Math.max(data.from, Math.min(centre - width / 2, data.until - width));
  return {from, width, scale: (canvas.clientWidth - LABEL - 12) / width};
}

function colours() {
  const names = {fault: "fault", bad: "bad", true: "good", false: "bad", unsure: "unsure", step: "step",
    "": "faint", ink: "ink", rule: "rule"};
  const probe = element("i", "", document.body), found = {};
  for (const [tone, name] of Object.entries(names)) {
    probe.style.color = `var(--${name})`;
    found[tone] = getComputedStyle(probe).color;
  }
  probe.remove();
  return found;
}

function drawLanes() {
  const height = AXIS + tracks.length * BAND, {from, width, scale} = view(), colour = colours();
  const x = t => LABEL + Math.max(0, (t - from) * scale);
  canvas.style.height = `${height}px`;
  Object.assign(canvas, {width: canvas.clientWidth * devicePixelRatio, height: height * devicePixelRatio});
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  const box = (tone, ...place) => { pen.fillStyle = colour[tone]; pen.fillRect(...place); };
  const say = (tone, text, left, top, room) => {
    const fitting = Math.floor(text.length * room / pen.measureText(text).width);
    pen.fillStyle = colour[tone];
    if (fitting > 3) pen.fillText(fitting < text.length ? `${text.slice(0, fitting - 2)}…` : text, left, top + 11);
  };
  const unit = 10 ** Math.floor(Math.log10(width / 4)), gap = width / unit > 16 ? unit * 5 : unit;
  for (let n = Math.ceil(from / gap); n * gap <= from + width; n++) {
    box("rule", x(n * gap), 0, 1, height);
    say("", `${+(n * gap).toFixed(4)} s`, x(n * gap) + 3, 0, 80);
  }
  tracks.forEach(({label, spans = [], ticks = []}, number) => {
    const top = AXIS + number * BAND;
    say("ink", label, 0, top, LABEL - 8);
    for (const [began, ended, tone, text] of spans.filter(span => span[1] >= from)) {
      pen.globalAlpha = 0.22;
      box(tone, x(began), top + 1, x(ended) - x(began), BAND - 2);
      pen.globalAlpha = 1;
      box(tone, x(began), top + 1, 2, BAND - 2);
      say("ink", text, x(began) + 5, top, x(ended) - x(began) - 6);
    }
    const drawn = new Map();
    for (const row of ticks) {
      const left = Math.round(x(row.t));
      if (row.t >= from && !drawn.get(left)) drawn.set(left, row.tone);
    }
    for (const [left, tone] of drawn) box(tone, left, top + 3, tone ? 2 : 1, BAND - 6);
  });
  for (const [row, tone] of [[shown[chosen], "step"], [broken, "bad"]]) {
    if (row && row.t >= from) box(tone, x(row.t), 0, 1.5, height);
  }
}

function toTheBreak() {
  if (!broken) return;
  if (!shown.includes(broken)) {
    filter.value = "";
    hidden.delete(broken.lane);
    document.getElementById(`lane-${broken.lane}`).checked = true;
    narrow();
  }
  choose(shown.indexOf(broken), true);
}

function toTrouble(direction) {
  for (let index = chosen + direction; shown[index]; index += direction) {
    if (shown[index].tone) return choose(index, true);
  }
}

const page = () => Math.floor(list.clientHeight / ROW);
const KEYS = {
  ArrowDown: () => choose(chosen + 1), ArrowUp: () => choose(chosen - 1),
  PageDown: () => choose(chosen + page()), PageUp: () => choose(chosen - page()),
  Home: () => choose(0), End: () => choose(shown.length),
  b: toTheBreak, n: () => toTrouble(1), p: () => toTrouble(-1), "/": () => filter.focus(),
  "+": () => { zoom *= 2; drawLanes(); }, "-": () => { zoom = Math.max(1, zoom / 2); drawLanes(); },
};
document.onkeydown = event => {
  if (event.target === filter) return void (["Enter", "Escape"].includes(event.key) && list.focus());
  const scrolling = event.target === detail && event.key.length > 1;
  if (!KEYS[event.key] || scrolling || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
};
for (const lane of present) {
  const label = element("label", "", controls), box = element("input", "", label);
  Object.assign(box, {type: "checkbox", id: `lane-${lane}`, checked: !hidden.has(lane)});
  box.onchange = () => { box.checked ? hidden.delete(lane) : hidden.add(lane); narrow(); };
  label.append(lane);
}
canvas.onclick = event => {
  const {from, scale} = view();
  choose(indexAt(shown, from + (event.offsetX - LABEL) / scale), true);
  list.focus();
};
filter.oninput = narrow;
list.onscroll = drawRows;
window.onresize = () => choose(chosen);
narrow();
toTheBreak();
list.focus();
