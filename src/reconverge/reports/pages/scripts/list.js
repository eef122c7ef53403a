// The rows, and the details of the chosen one. Only the rows in sight exist, so their number does not matter.
import {broken, element, parted} from "data";
import {addressOf, change, onChange, view} from "view";

const ROW = 20;
const [list, sheet, detail] = ["list", "rows", "detail"].map(id => document.getElementById(id));

export const rowsInSight = () => Math.floor(list.clientHeight / ROW);

function drawRows() {
  const first = Math.floor(list.scrollTop / ROW);
  sheet.replaceChildren();
  view.shown.slice(first, first + rowsInSight() + 2).forEach((row, offset) => {
    const marks = `${row === broken ? "break" : ""} ${row === parted ? "parted" : ""}`;
    const line = element("div", "", sheet, `row ${row.tone} ${marks}`);
    line.append(`${row.t.toFixed(3).padStart(8)}  `);
    element("span", `${row.lane.padEnd(10)}  `, line, "lane");
    line.append(row.text);
    Object.assign(line, {id: `row-${row.number}`, role: "option", ariaSelected: row === view.row});
    line.style.top = `${(first + offset) * ROW}px`;
    line.onmousedown = event => {
      event.preventDefault();
      list.focus({preventScroll: true});
      change({row});
    };
  });
  list.setAttribute("aria-activedescendant", `row-${view.row?.number}`);
}

function drawDetail() {
  const row = view.row;
  detail.replaceChildren();
  detail.scrollTop = 0;
  if (!view.shown.length) return void element("p", "No row fits the filter.", detail);
  if (row === broken) element("p", "The break first shows here.", detail, "bad");
  if (row === parted) element("p", "Here the trial parts from the baseline.", detail, "fault");
  element("p", `${row.t.toFixed(3)} s  ${row.text}`, detail);
  element("p", row.note, detail, "faint");
  const actions = element("p", "", detail);
  element("a", "Link to this row", actions).href = addressOf(view);
  for (const object of row.about.slice(0, 3)) {
    element("button", `Only ${object}`, actions).onclick = () => change({object}, {jump: true});
  }
  for (const [field, was, is] of row.changed ?? []) {
    element("div", field, detail, "field");
    if (was) element("div", `− ${was}`, detail, "value bad");
    if (is) element("div", `+ ${is}`, detail, "value passed");
  }
}

onChange(({moved, centre}) => {
  sheet.style.height = `${view.shown.length * ROW}px`;
  if (moved) {
    const top = view.shown.indexOf(view.row) * ROW, room = list.clientHeight;
    list.scrollTop = centre ? top - room / 2 : Math.min(top, Math.max(list.scrollTop, top + ROW - room));
    drawDetail();
  }
  drawRows();
});
list.onscroll = drawRows;
