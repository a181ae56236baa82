// SPDX-License-Identifier: MIT
// The cells and rows that all tables share.
"use strict";

const FIRST_PAGE = 40, PAGE = 100;

class Figures {
  // `compares` is "shares" or "weights" in a comparison, whose weights are then of that kind.
  constructor(profile, { unit, compares }, choose) {
    Object.assign(this, { profile, unit, compares, choose });
  }

  weight(weight) {
    return this.compares === "shares" ? formatShare(weight, 1) : formatWeight(weight, this.unit);
  }

  withUnit(weight) {
    const text = this.weight(weight);
    return /\d$/.test(text) ? `${text} ${this.unit}` : text;
  }

  // The figure that stands out, and the one beside it. `sides` has the weights before and after.
  texts(weight, whole, sides, isNoise) {
    if (!this.compares) return [formatShare(weight, whole), this.weight(weight)];
    const size = this.weight(Math.abs(weight));
    return [`${weight < 0 && /[1-9]/.test(size) ? "-" : "+"}${size}${isNoise ? "~" : ""}`,
            sides?.map(side => this.weight(side)).join(" → ") ?? ""];
  }

  amount(weight, whole, sides, isNoise) {
    const [main, beside] = this.texts(weight, whole, sides, isNoise);
    const cell = element("td", { className: isNoise ? "amount noise" : "amount", title: beside },
                         element("span", {}, beside), " ", element("b", {}, main));
    cell.style.setProperty("--share", `${Math.min(100, Math.abs(100 * weight / whole)) || 0}%`);
    return cell;
  }

  nameCell(name, before = [], after = []) {
    const brief = briefName(name, form => form.length <= LONGEST_IN_A_ROW);
    const text = element("span", { className: "name" }, element("bdi", { dir: "ltr" }, shorten(brief)));
    return element("td", { title: shorten(name) }, element("div", { className: "named" }, ...before, text, ...after));
  }

  functionCell({ isDark }, fn, isInlined, before = []) {
    const p = this.profile, name = p.name(fn);
    return this.nameCell(name, [...before, swatch(colourOf(PALETTES[p.kind[fn]], shadeOf(name), 0, isDark))],
                         isInlined ? [element("span", { className: "note" }, "inlined")] : []);
  }

  row({ chosen }, fn, ...cells) {
    const row = element("tr", { tabIndex: -1, className: fn === chosen ? "chosen" : "" }, ...cells);
    row.addEventListener("click", () => this.choose(fn));
    return row;
  }
}

// Tab stops at one row of a table, and the arrows move among them. `place` is the row to prefer.
function fillRows(body, rows, place = rows.findIndex(row => row.matches(".chosen"))) {
  const hadFocus = body.matches(":focus-within"), stop = rows[place] ?? rows.find(row => row.hasAttribute("tabindex"));
  body.replaceChildren();
  for (const row of rows) body.append(row);
  if (stop) stop.tabIndex = 0;
  if (hadFocus) stop?.focus();
  return body;
}
