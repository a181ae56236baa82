// SPDX-License-Identifier: MIT
// The table of functions, and the details of one. Names only ever become text nodes.
"use strict";

const PAGE = 100, NEIGHBOURS = 30, LONGEST_NAME = 2000;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function formatWeight(weight, unit) {
  if (weight < 0) return `-${formatWeight(-weight, unit)}`;
  const steps = { nanoseconds: ["ns", "µs", "ms", "s"], microseconds: ["µs", "ms", "s"],
                  bytes: ["B", "kB", "MB", "GB", "TB"] };
  if (!Object.hasOwn(steps, unit))
    return weight.toLocaleString("en", Number.isInteger(weight) ? {} : { maximumSignificantDigits: 10 });
  let step = 0;
  for (; weight >= 1000 && step + 1 < steps[unit].length; step++) weight /= 1000;
  return `${weight.toFixed(step ? 2 : 0)} ${steps[unit][step]}`;
}

function formatShare(part, whole) {
  return `${(100 * part / (Math.abs(whole) || Infinity)).toFixed(2)}%`;
}

function shorten(name) {
  return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME)}…` : name;
}

// The first `limit` in order, without sorting them all.
function firstOf(count, isWanted, compare, limit) {
  let kept = [], worst, wanted = 0;
  const trim = () => kept.sort(compare).slice(0, limit);
  for (let id = 0; id < count; id++) {
    if (!isWanted(id)) continue;
    wanted++;
    if (worst !== undefined && compare(id, worst) > 0) continue;
    if (kept.push(id) === 4 * limit) worst = (kept = trim()).at(-1);
  }
  return { ids: trim(), wanted };
}

class Tables {
  constructor(profile, unit, choose) {
    Object.assign(this, { profile, unit, choose });
  }

  amount(weight, whole) {
    const cell = element("td", { className: "amount" },
                         element("span", {}, formatWeight(weight, this.unit)), " ",
                         element("b", {}, formatShare(weight, whole)));
    cell.style.setProperty("--share", `${Math.min(100, Math.abs(100 * weight / whole))}%`);
    return cell;
  }

  functionRow({ scope, chosen, isDark }, fn, before, after = []) {
    const p = this.profile, name = shorten(p.name(fn)), swatch = element("i", { className: "swatch" });
    swatch.style.background = colourOf(PALETTES[p.kind[fn]], shadeOf(name), 0, isDark);
    const cell = element("td", { title: name }, swatch, element("span", { className: "name" }, name));
    if (!scope.sums.called[fn]) cell.append(element("span", { className: "note" }, "inlined"));
    return element("tr", {
      tabIndex: 0, className: fn === chosen ? "chosen" : "", onclick: () => this.choose(fn),
      onkeydown: event => event.key === "Enter" && this.choose(fn),
    }, ...before, cell, ...after);
  }

  // `sort` is a column, with "-" before it for the other way round.
  functions(view) {
    const { scope, matches, sort, limit } = view, { self, total } = scope.sums, p = this.profile;
    const modules = new Map();
    const moduleOf = fn => modules.get(p.moduleText[fn]) ??
      modules.set(p.moduleText[fn], p.module(fn)).get(p.moduleText[fn]);
    const larger = (sums, a, b) => Math.abs(sums[b]) - Math.abs(sums[a]);
    const order = {
      self: (a, b) => larger(self, a, b) || larger(total, a, b),
      total: (a, b) => larger(total, a, b) || larger(self, a, b),
      name: (a, b) => a - b,
      module: (a, b) => (moduleOf(a) > moduleOf(b)) - (moduleOf(a) < moduleOf(b)),
    }[sort.replace("-", "")];
    const sign = sort.startsWith("-") ? -1 : 1;
    const { ids, wanted } = firstOf(
      p.functionCount, fn => (total[fn] || self[fn]) && (!matches || matches[fn]),
      (a, b) => sign * order(a, b) || larger(self, a, b) || a - b, limit);
    const rows = ids.map(fn => this.functionRow(
      view, fn, [this.amount(self[fn], scope.whole), this.amount(total[fn], scope.whole)],
      [element("td", { className: "module" }, p.module(fn))]));
    return { rows, first: ids[0], left: wanted - ids.length };
  }

  details(view, chosen) {
    const { scope } = view, p = this.profile, { self, total } = scope.sums;
    if (!total[chosen]) return [];
    const { callers, callees, lines } = scope.neighbours(chosen), whole = total[chosen];
    const part = (id, title, sums, row) => !sums.length ? [] : [
      element("h3", {}, sums.length > NEIGHBOURS ? `${title}: ${NEIGHBOURS} of ${sums.length}` : title),
      element("table", { id }, ...sums.slice(0, NEIGHBOURS).map(row))];
    const neighbour = sum => this.functionRow(view, sum.id, [this.amount(sum.total, whole)]);
    const line = sum => {
      const file = p.text(p.file[sum.id]), own = formatWeight(sum.self, this.unit);
      return element("tr", {}, this.amount(sum.total, whole), element(
        "td", { title: file },
        element("span", { className: "name" }, `${basename(file) || "?"}:${p.line[sum.id]}`),
        element("span", { className: "note" }, sum.self ? `${own} self` : "")));
    };
    const summary = [`${formatShare(whole, scope.whole)} total`,
                     `${formatShare(self[chosen], scope.whole)} self`, p.module(chosen)];
    return [element("h2", {}, shorten(p.name(chosen))),
            element("p", {}, summary.filter(Boolean).join(" · ")),
            ...part("callers", "Callers", callers, neighbour),
            ...part("callees", "Callees", callees, neighbour),
            ...part("lines", "Source lines", lines, line)];
  }
}
