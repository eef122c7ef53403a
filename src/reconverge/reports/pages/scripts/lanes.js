// The lanes on one clock. A click picks a row of its lane, a drag pans, and Ctrl with the wheel zooms.
import {broken, data, element, lanes, nearest, parted, rows} from "data";
import {change, jumpTo, onChange, view, zoom} from "view";

const BAND = 16, AXIS = 18, DRAG = 4;
const canvas = document.querySelector("canvas");
let tracks = [], tracked, drag;

const margin = () => Math.min(300, canvas.clientWidth / 3);
const scale = () => (canvas.clientWidth - margin() - 12) / (view.until - view.from);
const timeAt = x => view.from + (x - margin()) / scale();

function layOut() {
  const of = lane => view.shown.filter(row => row.lane === lane);
  const ticked = lanes.filter(lane => !["faults", "steps", ...view.hidden].includes(lane))
    .map(lane => ({label: lane, ticks: of(lane), rows: () => of(lane)}));
  const rowsOf = ({lane, about, fault}) => {
    if (about) return view.shown.filter(row => row.about.includes(about) && row.changed);
    const hit = fault ? rows.filter(row => row.fault === fault) : [];
    return hit.length ? hit : of(lane);
  };
  const banded = data.bands.map(band => ({label: band.label, spans: band.spans, rows: () => rowsOf(band)}));
  const cut = banded.findIndex(track => track.label === "steps") + 1;
  [tracks, tracked] = [[...banded.slice(0, cut), ...ticked, ...banded.slice(cut)], view.shown];
  canvas.ariaLabel = `Lanes on one clock:\n${tracks.map(track => track.label).join("\n")}`;
}

function colours() {
  const probe = element("i", "", document.body), found = {};
  for (const tone of ["fault", "bad", "good", "unsure", "step", "faint", "ink", "rule"]) {
    probe.style.color = `var(--${tone})`;
    found[tone] = getComputedStyle(probe).color;
  }
  probe.remove();
  return found;
}

function draw() {
  if (tracked !== view.shown) layOut();
  const height = AXIS + tracks.length * BAND, {from, until} = view, colour = colours();
  const left = margin(), perSecond = scale(), x = t => left + Math.max(0, (t - from) * perSecond);
  canvas.style.height = `${height}px`;
  Object.assign(canvas, {width: canvas.clientWidth * devicePixelRatio, height: height * devicePixelRatio});
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  const box = (tone, ...place) => {
    pen.fillStyle = colour[tone || "faint"];
    pen.fillRect(...place);
  };
  const say = (tone, text, at, top, room) => {
    const fitting = Math.floor(text.length * room / pen.measureText(text).width);
    pen.fillStyle = colour[tone];
    if (fitting > 3) pen.fillText(fitting < text.length ? `${text.slice(0, fitting - 2)}…` : text, at, top + 11);
  };
  const least = 50 / perSecond, unit = 10 ** Math.floor(Math.log10(least));
  const gap = unit * [1, 2, 5, 10].find(times => times * unit >= least);
  for (let n = Math.ceil(from / gap); n * gap <= until; n++) {
    box("rule", x(n * gap), 0, 1, height);
    say("faint", `${+(n * gap).toFixed(4)} s`, x(n * gap) + 3, 0, 80);
  }
  tracks.forEach(({label, spans = [], ticks = []}, number) => {
    const top = AXIS + number * BAND, drawn = new Map();
    say("ink", label, 0, top, left - 8);
    for (const [began, ended, tone, text] of spans.filter(span => span[1] >= from)) {
      pen.globalAlpha = 0.22;
      box(tone, x(began), top + 1, x(ended) - x(began), BAND - 2);
      pen.globalAlpha = 1;
      box(tone, x(began), top + 1, 2, BAND - 2);
      say("ink", text, x(began) + 5, top, x(ended) - x(began) - 6);
    }
    for (const row of ticks) {
      const at = Math.round(x(row.t));
      if (row.t >= from && row.t <= until && !drawn.get(at)) drawn.set(at, row.tone);
    }
    for (const [at, tone] of drawn) box(tone, at, top + 3, tone ? 2 : 1, BAND - 6);
  });
  for (const [row, tone] of [[view.row, "step"], [parted, "fault"], [broken, "bad"]]) {
    if (row && row.t >= from) box(tone, x(row.t), 0, 1.5, height);
  }
}

canvas.onpointerdown = event => drag = {x: event.clientX, from: view.from, until: view.until, moved: false};
canvas.onpointermove = event => {
  if (!drag || !event.buttons) return;
  drag.moved ||= Math.abs(event.clientX - drag.x) > DRAG;
  const shift = (drag.x - event.clientX) / scale();
  if (drag.moved) change({from: drag.from + shift, until: drag.until + shift});
};
canvas.onclick = event => {
  if (drag?.moved) return;
  const among = tracks[Math.floor((event.offsetY - AXIS) / BAND)]?.rows() ?? view.shown;
  jumpTo(nearest(among, timeAt(event.offsetX)));
  document.getElementById("list").focus({preventScroll: true});
};
canvas.addEventListener("wheel", event => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(2 ** (-event.deltaY / 200), timeAt(event.offsetX));
}, {passive: false});
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
onChange(draw);
