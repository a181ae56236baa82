// SPDX-License-Identifier: MIT
// The graph's tree of boxes. A box stands for the profile's nodes that have one path of functions,
// and its children are worked out only when it is drawn.
"use strict";

const MOST_MATCHES = 500;

class Boxes {
  constructor(scope, inverted) {
    Object.assign(this, { scope, inverted, profile: scope.profile });
    const count = this.profile.parent.length;
    this.nodes = new Uint32Array(count);
    this.weights = new Float64Array(count);
    this.nets = scope.isSigned ? new Float64Array(count) : undefined;
    this.places = new Uint32Array(this.profile.functionCount);
    this.root = { fn: -1, node: 0, kind: TASK, depth: 0, start: 0, weight: scope.weight, parent: null,
                  index: 0, net: scope.net.total[0] };
  }

  // Puts the nodes of the box's children, and their weights, in `this.nodes` and `this.weights`.
  // `this.nets` has the weights of a difference with their signs.
  gather(box) {
    const { nodes, weights, nets } = this, { parent, end } = this.profile, { size: { self, total }, net } = this.scope;
    let count = 0;
    const add = (node, weight, signed) => {
      nodes[count] = node;
      if (nets) nets[count] = signed;
      if (weight > 0) weights[count++] = weight;
    };
    if (!box.parent) {
      if (this.inverted) for (let i = 1; i < end[0]; i++) add(i, self[i], net.self[i]);
      else for (let i = 1; i < end[0]; i = end[i]) add(i, total[i], net.total[i]);
      return count;
    }
    const level = box.parent.level;
    for (let at = level.firsts[box.index]; at < level.firsts[box.index + 1]; at++) {
      const node = level.nodes[at];
      if (!this.inverted)
        for (let i = node + 1; i < end[node]; i = end[i]) add(i, total[i], net.total[i]);
      else if (parent[node]) add(parent[node], level.weights[at], level.nets?.[at]);
    }
    return count;
  }

  // A box's children as arrays, since there may be a million. They are in the order of their
  // names, or when inverted, heaviest first.
  level(box) {
    if (box.level) return box.level;
    const count = this.gather(box), { nodes, weights, places } = this, { fn } = this.profile;
    let functions = new Uint32Array(count), distinct = 0;
    for (let i = 0; i < count; i++)
      if (places[fn[nodes[i]]]++ === 0) functions[distinct++] = fn[nodes[i]];
    functions = functions.subarray(0, distinct).sort();
    if (this.inverted) this.heaviestFirst(functions, count);
    const firsts = new Uint32Array(distinct + 1), starts = new Float64Array(distinct + 1);
    for (let i = 0; i < distinct; i++) {
      firsts[i + 1] = firsts[i] + places[functions[i]];
      places[functions[i]] = firsts[i];
    }
    const level = { functions, firsts, starts, nodes: new Uint32Array(count),
                    weights: new Float64Array(count), nets: this.nets?.slice(0, count),
                    boxes: new Map() };
    for (let i = 0; i < count; i++) {
      const at = places[fn[nodes[i]]]++;
      level.nodes[at] = nodes[i];
      level.weights[at] = weights[i];
      if (this.nets) level.nets[at] = this.nets[i];
    }
    for (let i = 0, at = 0, sum = 0; i < distinct; starts[++i] = sum)
      for (places[functions[i]] = 0; at < firsts[i + 1]; at++) sum += level.weights[at];
    return box.level = level;
  }

  // Only those that could be seen are sorted, and the rest follow by name.
  heaviestFirst(functions, count) {
    const sums = this.sums ??= new Float64Array(this.profile.functionCount);
    let all = 0;
    for (let i = 0; i < count; all += this.weights[i++])
      sums[this.profile.fn[this.nodes[i]]] += this.weights[i];
    const heavy = functions.filter(fn => sums[fn] * 5000 >= all);
    const light = functions.filter(fn => sums[fn] * 5000 < all);
    functions.set(heavy.sort((a, b) => sums[b] - sums[a] || a - b));
    functions.set(light, heavy.length);
    for (const fn of functions) sums[fn] = 0;
  }

  // Undefined if there is none at that index.
  child(parent, index) {
    const { functions, firsts, starts, nodes, nets, boxes } = this.level(parent), p = this.profile;
    if (functions[index] !== undefined && !boxes.has(index)) {
      const own = nodes.subarray(firsts[index], firsts[index + 1]);
      const weight = starts[index + 1] - starts[index];
      const net = nets?.subarray(firsts[index], firsts[index + 1]).reduce((a, b) => a + b) ?? weight;
      const kind = own.reduce((lowest, node) => Math.min(lowest, p.frameKind[p.frame[node]]), KINDS.length - 1);
      boxes.set(index, { fn: functions[index], node: own[0], depth: parent.depth + 1, parent, index,
                         start: parent.start + starts[index], weight, net, kind,
                         inlined: own.every(node => p.inlined[p.frame[node]]) });
    }
    return boxes.get(index);
  }

  // The box's heaviest children first, as indexes.
  order(box) {
    const level = this.level(box), { starts } = level;
    return level.order ??= level.functions.map((_, i) => i)
      .sort((a, b) => starts[b + 1] - starts[b] - (starts[a + 1] - starts[a]) || a - b);
  }

  // A path has a step for each box after the root. The box is the last on it that exists.
  find(path, isStep) {
    let box = this.root;
    for (const step of path) {
      const child = this.child(box, this.level(box).functions.findIndex(fn => isStep(fn, step)));
      if (!child) break;
      box = child;
    }
    return box;
  }

  static pathOf(box) {
    const path = [];
    for (; box.parent; box = box.parent) path.push(box);
    return path.reverse();
  }

  // The boxes at which the heaviest stacks first meet a match.
  matching(matches) {
    const { fn, parent, end } = this.profile, { scope, inverted } = this, { self, total } = scope.size;
    let starts = scope.matchedNodes(matches);
    if (inverted) {
      const leaves = [];
      for (const node of starts) for (let i = node; i < end[node]; i++) if (self[i]) leaves.push(i);
      starts = leaves;
    }
    const weights = inverted ? self : total;
    const { ids, wanted } = firstOf(starts.length, () => true,
                                    (a, b) => weights[starts[b]] - weights[starts[a]] || a - b, MOST_MATCHES);
    const found = new Set(ids.map(id => {
      const path = [];
      for (let node = starts[id]; node && !(inverted && matches[path.at(-1)]); node = parent[node]) path.push(fn[node]);
      return this.find(inverted ? path : path.reverse(), Object.is);
    }));
    return { boxes: [...found].sort((a, b) => b.weight - a.weight), isCut: wanted > ids.length };
  }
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
