// SPDX-License-Identifier: MIT
// The graph's tree of boxes. A box stands for the profile's nodes that have one path of functions,
// and its children are worked out only when it is drawn.
"use strict";

class Boxes {
  constructor(scope, inverted) {
    Object.assign(this, { scope, inverted, profile: scope.profile });
    const count = this.profile.parent.length;
    this.nodes = new Uint32Array(count);
    this.weights = new Float64Array(count);
    this.nets = this.profile.whole && new Float64Array(count);
    this.places = new Uint32Array(this.profile.functionCount);
    this.root = { fn: -1, kind: TASK, depth: 0, start: 0, weight: scope.weight, parent: null, index: 0,
                  net: this.nets ? this.profile.net.total[scope.task] : scope.weight };
  }

  // Puts the nodes of the box's children, and their weights, in `this.nodes` and `this.weights`.
  // `this.nets` has the weights of a difference with their signs.
  gather(box) {
    const { scope, nodes, weights, nets } = this, { parent, end, self, total, net } = this.profile;
    let count = 0;
    const add = (node, weight, signed) => {
      nodes[count] = node;
      if (nets) nets[count] = signed;
      if (weight > 0) weights[count++] = weight;
    };
    if (!box.parent) {
      for (let i = scope.first; i < scope.end;) {
        if (!scope.isFrame(i)) i++;
        else if (this.inverted) add(i, self[i], net.self[i++]);
        else {
          add(i, total[i], net.total[i]);
          i = end[i];
        }
      }
      return count;
    }
    const level = box.parent.level;
    for (let at = level.firsts[box.index]; at < level.firsts[box.index + 1]; at++) {
      const node = level.nodes[at];
      if (!this.inverted)
        for (let i = node + 1; i < end[node]; i = end[i]) add(i, total[i], net.total[i]);
      else if (scope.isFrame(parent[node])) add(parent[node], level.weights[at], level.nets?.[at]);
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
      const kind = own.reduce((lowest, node) => Math.min(lowest, p.frameKind[p.frame[node]]), TASK);
      boxes.set(index, { fn: functions[index], depth: parent.depth + 1, parent, index,
                         start: parent.start + starts[index], weight, net, kind,
                         inlined: own.every(node => p.inlined[p.frame[node]]) });
    }
    return boxes.get(index);
  }

  // A path is the functions from the root on. The box is the last on it that exists.
  find(path) {
    let box = this.root;
    for (const fn of path) {
      const child = this.child(box, this.level(box).functions.indexOf(fn));
      if (!child) break;
      box = child;
    }
    return box;
  }

  static pathOf(box) {
    const path = [];
    for (; box.parent; box = box.parent) path.push(box.fn);
    return path.reverse();
  }
}
