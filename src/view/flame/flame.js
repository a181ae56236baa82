// SPDX-License-Identifier: MIT
// Zoom and search for the flame graph that svg.c draws.
"use strict";
(() => {
  const PADDING = 4, CHARACTER = 7.25, MAX_TOOLTIP_NAME = 1000;
  const [frames, search, reset, details] =
    ["frames", "search", "reset", "details"].map(id => document.getElementById(id));
  const number = (element, name) => Number(element.getAttribute(name));
  const left = number(frames, "data-left"), width = number(frames, "data-width");

  // The whole tree, depth first, as search.c writes it. Node 0 is the root.
  const stored = name => Array.from(document.querySelectorAll("metadata." + name),
                                    piece => piece.textContent).join("");
  const [runs, names] = ["runs", "names"].map(name => stored(name).split("\n").slice(0, -1));
  const nameOf = [], parentOf = [], weights = runs.map(() => []);
  const digits = stored("nodes");
  let at = 0;
  function nextNumber() {
    for (let value = 0, scale = 1; ; scale *= 32) {
      const digit = digits.charCodeAt(at++) - 63;
      value += (digit & 31) * scale;
      if (!(digit >= 32)) return value;
    }
  }
  for (let node = 0; at < digits.length; node++) {
    nameOf.push(nextNumber());
    const step = nextNumber();
    let parent = node - 1;
    for (let levels = step >>> 1; levels > 0; levels--) parent = parentOf[parent];
    parentOf.push(parent);
    for (const own of weights) own.push(step & 1 ? nextNumber() : 0);
  }

  // The root comes first. A tooltip starts with the name.
  const boxes = Array.from(frames.children, group => {
    const [title, rect, label] = group.children;
    const start = number(group, "data-x"), node = number(group, "data-n");
    return { group, rect, label, node, start, end: start + number(group, "data-w"),
             tip: title.textContent, name: node ? names[nameOf[node]] : "all",
             y: number(rect, "y") };
  });
  const drawn = new Set(boxes.map(box => box.node));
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
    const matching = names.map(name => regex !== null && regex.test(name));
    const matches = node => node > 0 && matching[nameOf[node]];
    const inMatch = new Uint8Array(nameOf.length), hidesMatch = new Uint8Array(nameOf.length);
    for (let node = 1; node < nameOf.length; node++)
      inMatch[node] = inMatch[parentOf[node]] || matches(node);
    for (let node = nameOf.length - 1; node > 0; node--)
      if ((hidesMatch[node] || matches(node)) && !drawn.has(node)) hidesMatch[parentOf[node]] = 1;
    for (const box of boxes) {
      box.group.classList.toggle("match", matches(box.node));
      box.group.classList.toggle("hides", hidesMatch[box.node] === 1);
    }
    const shares = runs.map((label, run) => {
      let matched = 0, total = 0;
      weights[run].forEach((weight, node) => {
        total += weight;
        matched += inMatch[node] * weight;
      });
      return `${(100 * matched / total).toFixed(2)}% ${label}`;
    });
    search.textContent = regex ? `Search: ${shares.join(", ")}` : "Search";
  }

  function ask() {
    const text = prompt("Highlight functions that match this regular expression:", pattern);
    if (text !== null) highlight(text);
  }

  const under = event => boxOf.get(event.target.parentNode);
  frames.addEventListener("click", event => zoom(under(event)));
  frames.addEventListener("mouseover", event => {
    const { name, tip } = under(event), rest = tip.slice(shorten(name, MAX_TOOLTIP_NAME).length);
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
