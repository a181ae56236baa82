// SPDX-License-Identifier: MIT
// Zoom and search for the flame graph that flame_svg.c draws.
"use strict";
(() => {
  const PADDING = 4, CHARACTER = 7.25;
  const [frames, search, reset, details] =
    ["frames", "search", "reset", "details"].map(id => document.getElementById(id));
  const number = (element, name) => Number(element.getAttribute(name));
  const left = number(frames, "data-left"), width = number(frames, "data-width");

  // The root comes first. A tooltip starts with "NAME (WEIGHT UNIT, SHARE%".
  const boxes = Array.from(frames.children, group => {
    const [title, rect, label] = group.children;
    const start = number(group, "data-x"), tip = title.textContent;
    const name = /^(.*) \([\d,.]+ [^,]*, [\d.]+%/s.exec(tip)[1];
    return { group, rect, label, tip, name, start, end: start + number(group, "data-w"),
             y: number(rect, "y") };
  });
  const boxOf = new Map(boxes.map(box => [box.group, box]));
  let pattern = "";

  function shorten(name, room) {
    const characters = Array.from(name);
    return characters.length <= room ? name : characters.slice(0, room - 1).join("") + "…";
  }

  function place(box, x, size) {
    box.rect.setAttribute("x", x);
    box.rect.setAttribute("width", size - Math.min(size / 8, 0.75));
    const room = Math.floor((size - 2 * PADDING) / CHARACTER);
    if (room >= 3 && !box.label) {
      box.label = box.group.appendChild(document.createElementNS(frames.namespaceURI, "text"));
      box.label.setAttribute("y", box.y + 13);
    }
    if (box.label) {
      box.label.setAttribute("x", x + PADDING);
      box.label.textContent = room >= 3 ? shorten(box.name, room) : "";
    }
  }

  function zoom(to) {
    const scale = width / (to.end - to.start);
    for (const box of boxes) {
      const start = Math.max(box.start, to.start), end = Math.min(box.end, to.end);
      box.group.style.display = start < end ? "" : "none";
      box.group.classList.toggle("outer", box.y > to.y);
      if (start < end) place(box, left + (start - to.start) * scale, (end - start) * scale);
    }
    reset.textContent = to === boxes[0] ? "" : "Reset zoom";
  }

  function highlight(text) {
    let regex;
    try {
      regex = text ? new RegExp(text) : null;
    } catch (error) {
      details.textContent = error.message;
      return;
    }
    pattern = text;
    const matches = boxes.slice(1).filter(box =>
      box.group.classList.toggle("match", regex !== null && regex.test(box.name)));
    // A match above another match adds no weight.
    let weight = 0, covered = 0;
    for (const box of matches.sort((a, b) => a.start - b.start)) {
      weight += Math.max(0, box.end - Math.max(box.start, covered));
      covered = Math.max(covered, box.end);
    }
    const share = (100 * weight / boxes[0].end).toFixed(2);
    search.textContent = regex ? `Search: ${share}% matched` : "Search";
  }

  function ask() {
    const text = prompt("Highlight functions that match this regular expression:", pattern);
    if (text !== null) highlight(text);
  }

  const under = event => boxOf.get(event.target.parentNode);
  frames.addEventListener("click", event => zoom(under(event)));
  frames.addEventListener("mouseover", event => {
    const { name, tip } = under(event), rest = tip.slice(name.length);
    const room = Math.max(10, Math.floor(width / CHARACTER) - rest.length);
    details.textContent = shorten(name, room) + rest;
  });
  frames.addEventListener("mouseout", () => { details.textContent = ""; });
  reset.addEventListener("click", () => zoom(boxes[0]));
  search.addEventListener("click", ask);
  document.addEventListener("keydown", event => {
    if (event.key === "Escape") {
      zoom(boxes[0]);
      highlight("");
    } else if (event.key === "/") {
      event.preventDefault();
      ask();
    }
  });
  highlight("");
  // The top of a tall graph is nearly empty, so start at the root.
  window.addEventListener("load", () => window.scrollTo(0, number(frames.parentNode, "height")));
})();
