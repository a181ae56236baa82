// SPDX-License-Identifier: MIT
// The weights of the chosen samples on the call tree, and the sums over them. Boxes are as wide as
// `size`. Figures are those of `net`, which in a difference has the signs.
"use strict";

const ROOT = -1;

class Scope {
  // `whole` is what shares are of, if that is not the sum of the sizes.
  constructor(profile, size, net = size, whole = 0) {
    Object.assign(this, { profile, size, net, isSigned: net !== size, weight: size.total[0] });
    this.whole = whole || this.weight;
  }

  static ofSigned(profile, self, whole) {
    return new Scope(profile, profile.layer(self.map(Math.abs)), profile.layer(self), whole);
  }

  // Each stack is as wide as on the side where it is heavier.
  static ofSides(profile, before, after, whole) {
    const size = before.map((weight, i) => Math.max(Math.abs(weight), Math.abs(after[i])));
    const net = profile.layer(after.map((weight, i) => weight - before[i]));
    return Object.assign(new Scope(profile, profile.layer(size), net, whole),
                         { sides: [profile.layer(before), profile.layer(after)] });
  }

  // The outermost nodes that match and have any weight.
  matchedNodes(matches) {
    const { fn, end } = this.profile, found = [];
    for (let i = 1; i < fn.length;) {
      if (this.size.total[i] && matches[fn[i]]) found.push(i);
      i = !this.size.total[i] || matches[fn[i]] ? end[i] : i + 1;
    }
    return found;
  }

  sumFunctions(layer) {
    const p = this.profile, { functionCount: count, fn, frame, inlined, end } = p, sizes = this.size.total;
    const self = new Float64Array(count), total = new Float64Array(count), until = new Uint32Array(count);
    const called = new Uint8Array(count);
    for (let i = 1; i < fn.length; i = sizes[i] ? i + 1 : end[i]) {
      if (!sizes[i] || p.isTask(i)) continue;
      const id = fn[i];
      self[id] += layer.self[i];
      called[id] |= inlined[frame[i]] ^ 1;
      if (until[id] > i) continue;
      total[id] += layer.total[i];
      until[id] = end[i];
    }
    return { self, total, called, present: until };
  }

  // Self and total for each function. `called` is 1 if any of its frames was not inlined, and
  // `present` is 0 if it has no weight.
  get sums() {
    return this.known ??= this.sumFunctions(this.net);
  }

  // In a comparison, the same for each side.
  get sideSums() {
    return this.knownSides ??= this.sides?.map(side => this.sumFunctions(side));
  }

  // A function's callers and callees, by function, and its lines, by the first of their frames.
  neighbours(fn) {
    const p = this.profile, { net } = this, sizes = this.size.total;
    const callers = new Map(), callees = new Map(), lines = new Map();
    const add = (sums, key, node, id = key) => {
      let sum = sums.get(key);
      if (!sum) sums.set(key, sum = { id, self: 0, total: 0, until: 0 });
      sum.self += net.self[node];
      if (sum.until <= node) [sum.total, sum.until] = [sum.total + net.total[node], p.end[node]];
    };
    for (let i = 1; i < p.fn.length; i = sizes[i] ? i + 1 : p.end[i]) {
      const above = p.parent[i];
      if (!sizes[i] || (p.fn[i] !== fn && p.fn[above] !== fn)) continue;
      const isCalled = above > 0 && !p.isTask(above), frame = p.frame[i];
      if (isCalled && p.fn[above] === fn) add(callees, p.fn[i], i);
      if (p.fn[i] !== fn) continue;
      add(callers, isCalled ? p.fn[above] : ROOT, i);
      if (p.line[frame]) add(lines, `${p.file[frame]}:${p.line[frame]}`, i, frame);
    }
    const larger = (key, a, b) => Math.abs(b[key]) - Math.abs(a[key]);
    const sorted = (sums, key) => [...sums.values()]
      .sort((a, b) => larger(key, a, b) || larger("total", a, b) || a.id - b.id);
    return { callers: sorted(callers, "total"), callees: sorted(callees, "total"), lines: sorted(lines, "self") };
  }
}
