// What is chosen, filtered and zoomed. It is kept in the address, so that links and Back restore it.
import {broken, data, fits, nearest, rows} from "data";

const HIDDEN = ["reads", "housekeeping"];
const NARROWEST = 0.002, ROUNDING = 1e-9;
const listeners = [];
export const view = {shown: []};

export function onChange(listener) {
  listeners.push(listener);
}

export function addressOf({row, filter, object, hidden, from, until}) {
  const parts = {row: row?.number ?? "", filter, object, hide: hidden.join(",")};
  // `until` is a sum, which may fall short of the end by a rounding error.
  if (from > data.from || until < data.until - ROUNDING) Object.assign(parts, {from: from.toFixed(4), until: until.toFixed(4)});
  return `#${new URLSearchParams(parts)}`;
}

export function restore() {
  const given = new URLSearchParams(location.hash.slice(1));
  const time = (key, otherwise) => Number.isFinite(parseFloat(given.get(key))) ? +given.get(key) : otherwise;
  const row = rows[given.get("row")] ?? broken ?? rows.find(each => each.t >= 0);
  const hidden = given.get("hide")?.split(",") ?? HIDDEN.filter(lane => lane !== row?.lane);
  apply({row, filter: given.get("filter") ?? "", object: given.get("object") ?? "", hidden,
    from: time("from", data.from), until: time("until", data.until)}, true);
}

// A jump is a step that Back undoes. Moving row by row, typing and zooming are not.
export function change(changes, {jump = false} = {}) {
  if (jump) history.pushState(null, "", addressOf(view));
  apply(changes, jump);
  history.replaceState(null, "", addressOf(view));
}

// Choose a row, and drop the filters if they hide it.
export function jumpTo(row) {
  if (!row) return;
  const unfiltered = {filter: "", object: "", hidden: view.hidden.filter(lane => lane !== row.lane)};
  change({row, ...view.shown.includes(row) ? {} : unfiltered}, {jump: true});
}

export function zoom(factor, at = view.row?.t ?? 0) {
  change({from: at - (at - view.from) / factor, until: at + (view.until - at) / factor});
}

function apply(changes, centre) {
  Object.assign(view, changes);
  const narrowed = ["filter", "object", "hidden"].some(key => key in changes);
  if (narrowed) narrow();
  const width = Math.min(Math.max(view.until - view.from, NARROWEST), Math.max(data.until - data.from, NARROWEST));
  const t = view.row?.t ?? 0, follows = "row" in changes && !("from" in changes);
  if (follows && (t < view.from || t > view.until)) view.from = t - width / 2;
  view.from = Math.max(data.from, Math.min(view.from, data.until - width));
  view.until = view.from + width;
  for (const listener of listeners) listener({moved: narrowed || "row" in changes, centre: centre || narrowed});
}

function narrow() {
  const words = view.filter.toLowerCase().split(/\s+/).filter(word => word && word !== "-");
  view.shown = rows.filter(row =>
    !view.hidden.includes(row.lane) && (!view.object || row.about.includes(view.object)) && fits(row, words));
  if (!view.shown.includes(view.row)) view.row = nearest(view.shown, view.row?.t ?? 0) ?? view.row;
}
