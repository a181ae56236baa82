// SPDX-License-Identifier: MIT
// The table of functions.
"use strict";

// `sort` is a column, with "-" before it for the other way round.
function functionRows(figures, view) {
  const { scope, matches, sort, limit } = view, { self, total, present, called } = scope.sums, p = scope.profile;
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
  const { ids, wanted } = firstOf(p.functionCount, fn => present[fn] && (!matches || matches[fn]),
                                  (a, b) => sign * order(a, b) || larger(self, a, b) || a - b, limit);
  const amount = (fn, key, noise) => figures.amount(
    scope.sums[key][fn], scope.whole, scope.sideSums?.map(side => side[key][fn]), p.functionNoise[fn] & noise);
  const rows = ids.map(fn => figures.row(
    view, fn, amount(fn, "self", SELF_IS_NOISE), amount(fn, "total", TOTAL_IS_NOISE),
    figures.functionCell(view, fn, !called[fn]), element("td", { className: "module" }, p.module(fn))));
  return { rows, first: ids[0], left: wanted - ids.length };
}
