// SPDX-License-Identifier: MIT
// The call tree as rows that open and close. It has the graph's boxes, and starts at its zoom.
"use strict";

const OPEN_SHARE = 0.1, MOST_OPENED = 200, INDENT = 12, DEEPEST_INDENT = 24;

class Calls {
  // `redraw` gets the place of the row that is to keep the focus.
  constructor(figures, redraw) {
    Object.assign(this, { figures, redraw, limits: new Map() });
  }

  // Rows stay as the user left them in another choice of samples, so they go by their paths.
  static idOf(box) {
    return box.id ??= Boxes.pathOf(box).reduce((hash, step) => hashOf(`${step.fn};`, hash), hashOf(""));
  }

  // How many of the box's children are shown. At first, the heavy boxes are open.
  limitOf({ boxes, zoom }, box, place) {
    const isHeavy = box === zoom || (box.weight >= OPEN_SHARE * zoom.weight && place < MOST_OPENED);
    return this.limits.get(`${boxes.inverted} ${Calls.idOf(box)}`) ?? (isHeavy ? PAGE : 0);
  }

  setLimit({ boxes }, box, limit, place) {
    this.limits.set(`${boxes.inverted} ${Calls.idOf(box)}`, limit);
    this.redraw(place);
  }

  indented(indent, text) {
    const twist = element("span", { className: "twist" }, text);
    twist.style.marginLeft = `${INDENT * Math.min(indent, DEEPEST_INDENT)}px`;
    return twist;
  }

  boxRow(view, box, indent, limit, place) {
    const { figures } = this, { boxes, scope } = view, p = scope.profile, { weights, nets } = boxes.level(box);
    const self = boxes.inverted ? (box.depth === 1) * box.net : (nets ?? weights).reduce((rest, part) => rest - part, box.net);
    const amount = (weight, key, noise) => figures.amount(
      Math.abs(weight) < 1e-12 * box.weight ? 0 : weight, scope.whole, scope.sides?.map(side => side[key][box.node]),
      p.nodeNoise[box.node] & noise);
    const twist = this.indented(indent, !weights.length ? "" : limit ? "▾" : "▸");
    const row = figures.row(view, box.fn, amount(self, "self", SELF_IS_NOISE), amount(box.net, "total", TOTAL_IS_NOISE),
                            figures.functionCell(view, box.fn, box.inlined, [twist]));
    if (weights.length) row.setAttribute("aria-expanded", limit > 0);
    row.addEventListener("click", () => { this.place = place; }, { capture: true });
    twist.addEventListener("click", event => {
      event.stopPropagation();
      this.setLimit(view, box, limit ? 0 : PAGE, place);
    });
    return row;
  }

  restRow(view, box, indent, limit, place) {
    const left = view.boxes.order(box).length - limit;
    const row = element("tr", { tabIndex: -1 }, element("td", {}), element("td", {}), element(
      "td", {}, element("div", { className: "named" }, this.indented(indent, ""), `${left.toLocaleString("en")} more`)));
    row.addEventListener("click", () => this.setLimit(view, box, limit + PAGE, place));
    return row;
  }

  // An only child is not indented, so that deep stacks fit.
  rows(view) {
    const { boxes, zoom } = view, rows = [];
    for (const waiting = [{ box: zoom, indent: 0 }]; waiting.length;) {
      const { box, indent, restAfter } = waiting.pop(), place = rows.length;
      if (restAfter) {
        rows.push(this.restRow(view, box, indent, restAfter, place));
        continue;
      }
      const limit = this.limitOf(view, box, place), order = limit ? boxes.order(box) : [];
      if (box.parent) rows.push(this.boxRow(view, box, indent, limit, place));
      const hasSiblings = box.parent && box !== zoom && boxes.order(box.parent).length > 1;
      const inner = box.parent ? indent + (order.length > 1 || hasSiblings) : 0;
      if (order.length > limit) waiting.push({ box, indent: inner, restAfter: limit });
      for (let i = Math.min(order.length, limit); i-- > 0;) waiting.push({ box: boxes.child(box, order[i]), indent: inner });
    }
    return rows;
  }
}
