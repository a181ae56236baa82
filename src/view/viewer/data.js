// SPDX-License-Identifier: MIT
// The call tree, as pack.c lays it out, and the sums over it. Node 0 is the whole. The nodes
// within node i are those from i + 1 up to end[i].
"use strict";

const KINDS = ["user", "kernel", "JIT", "interpreted", "truncated", "task"];
const TASK = KINDS.indexOf("task");
// A difference is coloured by its sign, with the colours of these kinds.
const GREW = KINDS.indexOf("user"), SHRANK = KINDS.indexOf("kernel");

async function unpack(base64) {
  const bytes = Uint8Array.fromBase64(base64);
  const plain = new Uint8Array(new DataView(bytes.buffer).getUint32(bytes.length - 4, true));
  const reader = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip")).getReader();
  for (let at = 0, piece; (piece = (await reader.read()).value); at += piece.length) plain.set(piece, at);
  return plain.buffer;
}

class Profile {
  // `whole` is what shares are of in a difference, and undefined in any other profile.
  constructor(buffer, whole) {
    this.whole = whole && Number(whole);
    let offset = 0;
    const take = (count, Type = Uint32Array) => {
      const array = new Type(buffer, offset, count);
      offset += array.byteLength;
      return array;
    };
    const [nodes, frames, functions, texts] = take(4);
    this.self = take(nodes, Float64Array);
    [this.parent, this.frame] = [take(nodes), take(nodes)];
    const frameFunction = take(frames);
    [this.file, this.line, this.inlined] = [take(frames), take(frames), take(frames)];
    this.frameKind = take(frames);
    [this.nameText, this.moduleText, this.kind] = [take(functions), take(functions), take(functions)];
    this.textEnd = take(texts);
    this.bytes = new Uint8Array(buffer, offset);
    this.decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    this.functionCount = functions;
    this.addUp(frameFunction);
    // Boxes are as wide as `self` and `total`, and figures are those of `net`, which has the signs.
    this.net = { self: this.self, total: this.total };
    if (!this.whole) return;
    this.self = this.self.map(Math.abs);
    this.total = this.self.slice();
    for (let i = nodes - 1; i > 0; i--) this.total[this.parent[i]] += this.total[i];
  }

  addUp(frameFunction) {
    const { parent, frame } = this, count = parent.length;
    const total = this.total = this.self.slice();
    const end = this.end = new Uint32Array(count), fn = this.fn = new Uint32Array(count);
    for (let i = count - 1; i > 0; i--) {
      const above = parent[i] = i - parent[i];
      end[i] ||= i + 1;
      end[above] ||= end[i];
      total[above] += total[i];
      fn[i] = frameFunction[frame[i]];
    }
  }

  sumFunctions(first, end) {
    const { functionCount: count, fn, frame, inlined } = this, until = new Uint32Array(count);
    const self = new Float64Array(count), total = new Float64Array(count);
    const called = new Uint8Array(count);
    for (let i = first; i < end; i++) {
      if (this.isTask(i)) continue;
      const id = fn[i];
      self[id] += this.net.self[i];
      called[id] |= inlined[frame[i]] ^ 1;
      if (until[id] > i) continue;
      total[id] += this.net.total[i];
      until[id] = this.end[i];
    }
    return { self, total, called };
  }

  text(id) {
    return this.decoder.decode(this.bytes.subarray(id ? this.textEnd[id - 1] : 0, this.textEnd[id]));
  }

  name(fn) {
    return this.text(this.nameText[fn]);
  }

  module(fn) {
    return basename(this.text(this.moduleText[fn]));
  }

  isTask(node) {
    return node > 0 && this.parent[node] === 0 && this.kind[this.fn[node]] === TASK;
  }

  children(node) {
    const found = [];
    for (let i = node + 1; i < this.end[node]; i = this.end[i]) found.push(i);
    return found;
  }

  // For each function, 1 if its name matches. Text that is all ASCII is decoded at once.
  match(regex) {
    const { textEnd, nameText, bytes } = this;
    const all = this.allText ??= this.decoder.decode(bytes);
    const isAscii = all.length === bytes.length, matches = new Uint8Array(this.functionCount);
    for (let fn = 0; fn < matches.length; fn++) {
      const id = nameText[fn];
      matches[fn] = regex.test(isAscii ? all.slice(textEnd[id - 1] ?? 0, textEnd[id]) : this.text(id));
    }
    return matches;
  }
}

// The nodes of one task, or all. Tasks are frames only if `showsTasks`.
class Scope {
  constructor(profile, task, showsTasks) {
    Object.assign(this, { profile, task, showsTasks, first: task || 1, end: profile.end[task] });
    this.weight = profile.total[task];
    this.whole = (!task && profile.whole) || this.weight;
  }

  isFrame(node) {
    return node > 0 && (this.showsTasks || !this.profile.isTask(node));
  }

  // The weight of the stacks that hold any match, each counted once.
  matchedWeight(matches) {
    const { fn, end, net: { total } } = this.profile;
    let sum = 0;
    for (let i = this.first; i < this.end;) {
      if (matches[fn[i]] && this.isFrame(i)) [sum, i] = [sum + total[i], end[i]];
      else i++;
    }
    return sum;
  }

  // Self and total for each function. `called` is 1 if any of its frames was not inlined.
  get sums() {
    return this.known ??= this.profile.sumFunctions(this.first, this.end);
  }

  // A function's callers and callees, by function, and its lines, by the first of their frames.
  neighbours(fn) {
    const p = this.profile, callers = new Map(), callees = new Map(), lines = new Map();
    const add = (sums, key, node, id = key) => {
      let sum = sums.get(key);
      if (!sum) sums.set(key, sum = { id, self: 0, total: 0, until: 0 });
      sum.self += p.net.self[node];
      if (sum.until <= node) [sum.total, sum.until] = [sum.total + p.net.total[node], p.end[node]];
    };
    for (let i = this.first; i < this.end; i++) {
      const above = p.parent[i], isCalled = above > 0 && !p.isTask(above);
      if (isCalled && p.fn[above] === fn) add(callees, p.fn[i], i);
      if (p.fn[i] !== fn) continue;
      const frame = p.frame[i];
      if (isCalled) add(callers, p.fn[above], i);
      if (p.line[frame]) add(lines, `${p.file[frame]}:${p.line[frame]}`, i, frame);
    }
    const sorted = sums => [...sums.values()]
      .sort((a, b) => Math.abs(b.total) - Math.abs(a.total) || a.id - b.id);
    return { callers: sorted(callers), callees: sorted(callees), lines: sorted(lines) };
  }
}

function basename(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
