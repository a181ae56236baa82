// SPDX-License-Identifier: MIT
// The keyboard. A key that has no meaning here is left to the browser.
"use strict";

function rowKeys(row) {
  const moveTo = other => {
    if (!other) return;
    row.tabIndex = -1;
    other.tabIndex = 0;
    other.focus();
  };
  const rows = [...row.parentNode.querySelectorAll("[tabindex]")], place = rows.indexOf(row);
  const twistIf = state => () => row.getAttribute("aria-expanded") === state && row.querySelector(".twist").click();
  return { ArrowUp: () => moveTo(rows[place - 1]), ArrowDown: () => moveTo(rows[place + 1]),
           Home: () => moveTo(rows[0]), End: () => moveTo(rows.at(-1)),
           ArrowRight: twistIf("false"), ArrowLeft: twistIf("true"), Enter: () => row.click() };
}

function graphKeys(viewer) {
  const { graph, view } = viewer, at = view.cursor ?? view.zoom;
  return { ArrowLeft: () => viewer.moveTo(graph.beside(at, -1)), ArrowRight: () => viewer.moveTo(graph.beside(at, 1)),
           ArrowUp: () => viewer.moveTo(at.parent), ArrowDown: () => viewer.moveTo(viewer.below(at)),
           Enter: () => viewer.zoomTo(at) };
}

function pageKeys(viewer) {
  return { Backspace: () => viewer.zoomTo(viewer.view.zoom.parent), "/": () => byId("search").select(),
           n: () => viewer.step(1), N: () => viewer.step(-1), i: () => byId("invert").click(),
           t: () => byId("theme").click(), c: () => byId("tab").click() };
}

function keysAt(viewer, { target, shiftKey }) {
  const Escape = () => {
    if (!byId("picker").open) return byId("reset").click();
    byId("picker").open = false;
    byId("picked").focus();
  };
  if (target === byId("search")) return { Escape, Enter: () => viewer.step(shiftKey ? -1 : 1) };
  if (target.matches("input")) return { Escape };
  const own = target.matches("tr") ? rowKeys(target) : target.matches("body, main") ? graphKeys(viewer) : {};
  return { Escape, ...pageKeys(viewer), ...own };
}

function press(viewer, event) {
  const action = keysAt(viewer, event)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}
