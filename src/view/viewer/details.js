// SPDX-License-Identifier: MIT
// The details of one function: its callers, callees and lines. Shares are of its own total.
"use strict";

const NEIGHBOURS = 30, LINES_AROUND = 3;

// A table that starts with `count` of the items, and has a button for more.
function growingTable(id, title, items, rowOf, count = NEIGHBOURS) {
  const body = element("tbody", {}), more = element("button", { className: "more" }), rows = [];
  const grow = step => {
    const first = rows.length;
    rows.push(...items.slice(first, first + step).map(rowOf));
    for (const row of rows) if (row.tabIndex === 0) row.tabIndex = -1;
    fillRows(body, rows);
    more.hidden = rows.length === items.length;
    more.textContent = `${(items.length - rows.length).toLocaleString("en")} more`;
  };
  more.addEventListener("click", () => grow(PAGE));
  grow(count);
  return items.length ? [element("h3", {}, title), element("table", { id }, body), more] : [];
}

function briefAmount(figures, weight, whole) {
  const cell = figures.amount(weight, whole);
  cell.classList.add("brief");
  cell.replaceChildren(...weight ? [cell.lastChild] : []);
  return cell;
}

// The embedded lines around the function's own, in order, for each file that has any.
function sourceTables(figures, lines, whole) {
  const p = figures.profile;
  return [...new Set(lines.map(sum => p.file[sum.id]))].filter(file => p.source(file)).flatMap((file, index) => {
    const texts = p.source(file);
    const sums = new Map(lines.filter(sum => p.file[sum.id] === file).map(sum => [p.line[sum.id], sum]));
    const around = line => Array.from({ length: 2 * LINES_AROUND + 1 }, (_, i) => line - LINES_AROUND + i);
    const shown = new Set([...sums.keys()].flatMap(around).filter(line => line > 0 && texts.has(line)));
    const numbers = [...shown].sort((a, b) => a - b);
    const row = line => element(
      "tr", { className: shown.has(line - 1) || line === numbers[0] ? "" : "leap" },
      briefAmount(figures, sums.get(line)?.self ?? 0, whole), briefAmount(figures, sums.get(line)?.total ?? 0, whole),
      element("td", { className: "number" }, String(line)),
      element("td", { className: "code", title: p.text(texts.get(line)) }, p.text(texts.get(line))));
    const parts = growingTable(index ? `source-${index}` : "source", `Self, total and source: ${p.text(file)}`, numbers, row, 3 * PAGE);
    if (texts.has(0)) parts.splice(1, 0, element("p", { className: "doubt" }, `This ${p.text(texts.get(0))}.`));
    return parts;
  });
}

function functionDetails(figures, view, chosen) {
  const { scope } = view, p = scope.profile, { self, total, present, called } = scope.sums;
  if (!present[chosen]) return [];
  const { callers, callees, lines } = scope.neighbours(chosen), whole = total[chosen], noise = p.functionNoise[chosen];
  const neighbour = ({ id, total }) => id === ROOT
    ? element("tr", {}, figures.amount(total, whole), figures.nameCell("[root]"))
    : figures.row(view, id, figures.amount(total, whole), figures.functionCell(view, id, !called[id]));
  const line = sum => element(
    "tr", { title: p.text(p.file[sum.id]) }, briefAmount(figures, sum.self, whole), figures.amount(sum.total, whole),
    figures.nameCell(`${basename(p.text(p.file[sum.id])) || "?"}:${p.line[sum.id]}`));
  const summary = [`${figures.texts(whole, scope.whole, null, noise & TOTAL_IS_NOISE)[0]} total`,
                   `${figures.texts(self[chosen], scope.whole, null, noise & SELF_IS_NOISE)[0]} self`, p.module(chosen)];
  return [element("h2", {}, shorten(p.name(chosen))),
          element("p", {}, summary.filter(Boolean).join(" · ")),
          ...growingTable("callers", "Callers", callers, neighbour),
          ...growingTable("callees", "Callees", callees, neighbour),
          ...growingTable("lines", "Self and total by line", lines, line),
          ...sourceTables(figures, lines, whole)];
}
