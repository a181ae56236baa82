// SPDX-License-Identifier: MIT
// Each thread's samples in time order, and their sums over a choice of threads, states and time.
// Times are in nanoseconds. If samples have lengths, each lasts for as long as it weighs.
"use strict";

const STATES = ["running", "runnable", "blocked", "idle"];
const IDLE = STATES.indexOf("idle");

class Samples {
  constructor(profile, { tick, duration, lengths, decimals }) {
    Object.assign(this, { profile, tick: Number(tick), hasLengths: lengths === "1", one: 10 ** decimals });
    this.duration = this.tick && Math.ceil(duration / this.tick) * this.tick;
    const [pids, tids, processes, names, counts] = profile.threadMembers;
    let count = 0;
    this.threads = Array.from(counts, (own, i) => ({
      pid: pids[i], tid: tids[i], process: profile.text(processes[i]),
      name: profile.text(names[i]) || profile.text(processes[i]),
      first: count, end: count += own, longest: 0, byState: new Float64Array(STATES.length) }));
    this.ticks = new Uint32Array(count);
    this.keys = new Uint32Array(count);
    this.weights = new Float64Array(count);
    this.threads.reduce((at, thread) => this.read(thread, at), 0);
  }

  // Returns where the next thread's entries start.
  read(thread, at) {
    const { ticks, keys, weights } = this, bytes = this.profile.entries, { byState } = thread;
    let tick = 0, weight = 0, longest = 0;
    for (let i = thread.first; i < thread.end; i++) {
      let byte, shift = 0, key = 0, size = 0, scale = 1;
      do tick += ((byte = bytes[at++]) & 127) << shift; while (shift += 7, byte > 127);
      shift = 0;
      do key |= ((byte = bytes[at++]) & 127) << shift; while (shift += 7, byte > 127);
      do size += ((byte = bytes[at++]) & 127) * scale; while (scale *= 128, byte > 127);
      if (size) longest = Math.max(longest, weight = size);
      ticks[i] = tick;
      keys[i] = key >>> 3 << 2 | key & 3;
      weights[i] = key & 4 ? -weight : weight;
      byState[key & 3] += weight;
    }
    thread.longest = this.hasLengths ? longest : 0;
    return at;
  }

  // The thread's first entry from that time on.
  find(thread, time) {
    let { first: low, end: high } = thread;
    for (const tick = time / (this.tick || 1); low < high;) {
      const middle = (low + high) >>> 1;
      if (this.ticks[middle] < tick) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  // Adds each entry's part within the range to its node, times the factor of its state.
  add(sums, thread, factors, since, until) {
    const { ticks, keys, weights, tick } = this;
    const first = this.find(thread, since - thread.longest), end = this.find(thread, until);
    if (!this.hasLengths) {
      for (let i = first; i < end; i++) sums[keys[i] >>> 2] += weights[i] * factors[keys[i] & 3];
      return;
    }
    for (let i = first; i < end; i++) {
      const start = ticks[i] * tick, stop = start + weights[i];
      const part = (stop < until ? stop : until) - (start > since ? start : since);
      if (part > 0) sums[keys[i] >>> 2] += part * factors[keys[i] & 3];
    }
  }

  // The weight of each node. `states` has 1 or 0 for each. A long range is the whole less the rest,
  // so that at most half of the entries are read.
  weigh(threads, states, since = 0, until = Infinity) {
    const factors = Float64Array.from(states), opposites = factors.map(factor => -factor);
    if (this.whole?.threads !== threads || this.whole.states !== states) {
      this.whole = { threads, states, sums: new Float64Array(this.profile.parent.length) };
      for (const thread of threads) this.add(this.whole.sums, thread, factors, 0, Infinity);
    }
    const sums = this.whole.sums.slice(), count = (sum, t) => sum + t.end - t.first;
    const inside = threads.reduce((sum, t) => sum + this.find(t, until) - this.find(t, since), 0);
    const subtracts = 2 * inside > threads.reduce(count, 0);
    if (!subtracts) sums.fill(0);
    for (const thread of threads) {
      if (!subtracts) this.add(sums, thread, factors, since, until);
      if (subtracts && since > 0) this.add(sums, thread, opposites, 0, since);
      if (subtracts && until < Infinity) this.add(sums, thread, opposites, until, Infinity);
    }
    return this.one === 1 ? sums : sums.map(sum => sum / this.one);
  }

  // Adds the thread's weight to `columns`, which has an item for each state in each equal part of
  // the range.
  spread(columns, thread, since, until) {
    const { ticks, keys, weights, tick, hasLengths } = this, count = columns.length >> 2;
    const span = (until - since) / count, scale = 1 / span, end = this.find(thread, until);
    for (let i = this.find(thread, since - thread.longest); i < end; i++) {
      const start = (ticks[i] * tick - since) * scale, state = keys[i] & 3;
      const stop = hasLengths ? start + weights[i] * scale : start;
      let column = start > 0 ? start | 0 : 0;
      if (start >= 0 && stop <= column + 1) columns[4 * column + state] += weights[i];
      else
        for (; column < stop && column < count; column++)
          columns[4 * column + state] += (Math.min(stop, column + 1) - Math.max(start, column)) * span;
    }
  }
}
