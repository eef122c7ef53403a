// The trial, as the page was given it. Its text reaches the page only through textContent and the canvas.
export const data = JSON.parse(document.getElementById("data").textContent);
export const rows = data.rows.map(([t, lane, text, tone, note, changed, about = [], fault], number) =>
  ({t, lane, text, tone, note, changed, about, fault, number}));
export const lanes = data.lanes.filter(lane => rows.some(row => row.lane === lane));
export const broken = rowAt(data.breakAt);
export const parted = rowAt(data.partAt);

function rowAt(t) {
  return t === null ? undefined : rows[firstFrom(rows, t - 1e-5)];
}

// The index of the first row at or after a time, or else of the last.
export function firstFrom(among, t) {
  let low = 0, high = among.length - 1;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (among[middle].t < t) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function nearest(among, t) {
  const index = firstFrom(among, t), [before, after] = [among[index - 1], among[index]];
  return before && t - before.t < after.t - t ? before : after;
}

export function fits(row, words) {
  if (!words.length) return true;
  row.words ??= [row.text, row.note, row.changed ?? "", row.about].join(" ").toLowerCase();
  return words.every(word => word[0] === "-" ? !row.words.includes(word.slice(1)) : row.words.includes(word));
}

export function element(tag, text, parent, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text, className}));
}
