// The keys, the buttons and the filters. This module starts the page.
import "lanes";
import {broken, element, lanes, parted, rows} from "data";
import {rowsInSight} from "list";
import {change, jumpTo, onChange, restore, view, zoom} from "view";

const [list, filter, object, count, detail, switches] =
  ["list", "filter", "object", "count", "detail", "switches"].map(id => document.getElementById(id));

function move(by) {
  const index = Math.max(0, Math.min(view.shown.length - 1, view.shown.indexOf(view.row) + by));
  if (view.shown.length) change({row: view.shown[index]});
}

const ACTIONS = {
  ArrowDown: () => move(1), ArrowUp: () => move(-1),
  PageDown: () => move(rowsInSight()), PageUp: () => move(-rowsInSight()),
  Home: () => move(-Infinity), End: () => move(Infinity),
  b: () => jumpTo(broken), d: () => jumpTo(parted),
  n: () => jumpTo(view.shown.find(row => row.tone && row.number > view.row.number)),
  p: () => jumpTo(view.shown.findLast(row => row.tone && row.number < view.row.number)),
  "+": () => zoom(2), "-": () => zoom(0.5), "/": () => filter.focus(),
};

document.onkeydown = event => {
  if (event.target === filter) return void (["Enter", "Escape"].includes(event.key) && list.focus());
  const isTaken = event.target === object || (event.target === detail && event.key.length > 1);
  if (!ACTIONS[event.key] || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  ACTIONS[event.key]();
};
for (const button of document.querySelectorAll("[data-key]")) button.onclick = ACTIONS[button.dataset.key];
for (const name of [...new Set(rows.flatMap(row => row.about))].sort()) element("option", name, object);
for (const lane of lanes) {
  const label = element("label", "", switches), box = element("input", "", label);
  Object.assign(box, {type: "checkbox", id: `lane-${lane}`, value: lane});
  box.onchange = () => change({hidden: [...switches.querySelectorAll(":not(:checked)[value]")].map(b => b.value)});
  label.append(lane);
}
filter.oninput = () => change({filter: filter.value});
object.onchange = () => {
  change({object: object.value}, {jump: true});
  list.focus({preventScroll: true});
};
onChange(() => {
  if (filter.value !== view.filter) filter.value = view.filter;
  object.value = view.object;
  count.textContent = `${view.shown.length} of ${rows.length} rows`;
  for (const box of switches.querySelectorAll("input")) box.checked = !view.hidden.includes(box.value);
});
addEventListener("popstate", restore);
addEventListener("resize", () => change({}));
restore();
if (new URLSearchParams(location.hash.slice(1)).get("row")) {
  history.scrollRestoration = "manual";
  document.getElementById("panes").scrollIntoView({block: "nearest"});
}
list.focus({preventScroll: true});
