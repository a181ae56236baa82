// SPDX-License-Identifier: MIT
// The call tree, as pack.c lays it out. Node 0 is the whole. The nodes within node i are those from
// i + 1 up to end[i].
"use strict";

const KINDS = ["user", "kernel", "JIT", "interpreted", "truncated", "blocked", "runnable", "task",
               "Go", "Python", "JavaScript"];
const TASK = KINDS.indexOf("task");
// A difference is coloured by its sign, with the colours of these kinds.
const GREW = KINDS.indexOf("user"), SHRANK = KINDS.indexOf("kernel");
const SELF_IS_NOISE = 1, TOTAL_IS_NOISE = 2;

async function unpack(base64, size) {
  const letters = atob(base64), bytes = new Uint8Array(letters.length), plain = new Uint8Array(size);
  for (let i = 0; i < letters.length; i++) bytes[i] = letters.charCodeAt(i);
  const reader = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip")).getReader();
  let at = 0;
  for (let piece; (piece = (await reader.read()).value); at += piece.length) plain.set(piece, at);
  if (at !== size) throw new RangeError("the data is too short");
  return plain.buffer;
}

class Profile {
  constructor(buffer) {
    let offset = 0;
    const take = (count, Type = Uint32Array) => {
      const array = new Type(buffer, offset, count);
      offset += array.byteLength;
      return array;
    };
    const members = (count, members) => Array.from({ length: members }, () => take(count));
    const [nodes, frames, functions, threads, lines, texts, marks, entries] = take(8);
    let frameFunction;
    [this.parent, this.frame] = members(nodes, 2);
    [frameFunction, this.file, this.line, this.inlined, this.frameKind] = members(frames, 5);
    [this.nameText, this.moduleText, this.kind, this.functionNoise] = members(functions, 4);
    this.threadMembers = members(threads, 5);
    this.lineMembers = members(lines, 3);
    this.textEnd = take(texts);
    this.nodeNoise = take(marks, Uint8Array);
    this.entries = take(entries, Uint8Array);
    this.bytes = new Uint8Array(buffer, offset);
    this.decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    this.functionCount = functions;
    this.byKey = new Map();
    this.link(frameFunction);
  }

  link(frameFunction) {
    const { parent, frame } = this, count = parent.length;
    const end = this.end = new Uint32Array(count), fn = this.fn = new Uint32Array(count);
    for (let i = count - 1; i > 0; i--) {
      const above = parent[i] = i - parent[i];
      end[i] ||= i + 1;
      end[above] ||= end[i];
      fn[i] = frameFunction[frame[i]];
    }
  }

  // A weight for each node, and its sum over the nodes within.
  layer(self) {
    const { parent } = this, total = self.slice();
    for (let i = parent.length - 1; i > 0; i--) total[parent[i]] += total[i];
    return { self, total };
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

  // What stands for a function in a URL. It depends only on its name and on that of its module.
  key(fn) {
    const key = this.hash(fn).toString(36);
    this.byKey.set(key, fn);
    return key;
  }

  hash(fn) {
    return hashOf(this.module(fn), hashOf(`${this.name(fn)}@`));
  }

  hasKey(fn, key) {
    return this.byKey.has(key) ? this.byKey.get(key) === fn : this.hash(fn) === parseInt(key, 36);
  }

  // Undefined if there is none.
  functionWithKey(key) {
    if (key && !this.byKey.has(key)) {
      let fn = 0;
      while (fn < this.functionCount && !this.hasKey(fn, key)) fn++;
      this.byKey.set(key, fn < this.functionCount ? fn : undefined);
    }
    return this.byKey.get(key);
  }

  isTask(node) {
    return node > 0 && this.parent[node] === 0 && this.kind[this.fn[node]] === TASK;
  }

  // The embedded lines of a file, by their numbers. Undefined if there are none.
  source(file) {
    if (!this.sources) {
      const [files, numbers, texts] = this.lineMembers, sources = this.sources = new Map();
      files.forEach((id, i) => (sources.get(id) ?? sources.set(id, new Map()).get(id)).set(numbers[i], texts[i]));
    }
    return this.sources.get(file);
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
