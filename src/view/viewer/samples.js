// SPDX-License-Identifier: MIT
// Each thread's samples in time order, and their sums over a choice of threads, states and time.
// Times are in nanoseconds. If samples have lengths, each lasts for as long as it weighs.
"use strict";

const STATES = ["running", "runnable", "blocked", "idle"];
const IDLE = STATES.indexOf("idle");
const ENTRIES_BETWEEN_MARKS = 500000, MOST_IN_MARKS = 8000000;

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
      const start = ticks[i] * tick, stop = start + weights[i], key = keys[i];
      if (start >= since && stop <= until) sums[key >>> 2] += weights[i] * factors[key & 3];
      else if (stop > since) sums[key >>> 2] += (Math.min(stop, until) - Math.max(start, since)) * factors[key & 3];
    }
  }

  // The weights of the nodes up to each of some evenly spaced times. The last has them all.
  mark(threads, states) {
    const nodes = this.profile.parent.length, entries = threads.reduce((sum, t) => sum + t.end - t.first, 0);
    const count = !this.tick ? 1 : Math.ceil(Math.min(entries / ENTRIES_BETWEEN_MARKS, MOST_IN_MARKS / nodes)) || 1;
    const step = Math.ceil(this.duration / count / this.tick) * this.tick || Infinity;
    const factors = Float64Array.from(states), sums = Array.from({ length: count + 1 }, () => new Float64Array(nodes));
    for (let i = 0; i < count; i++) {
      sums[i + 1].set(sums[i]);
      for (const thread of threads)
        this.add(sums[i + 1], thread, factors, i && i * step, i + 1 < count ? (i + 1) * step : Infinity);
    }
    return { threads, states, factors, step, sums };
  }

  sumsUntil(time) {
    const { threads, factors, step, sums } = this.marks;
    if (time === Infinity) return sums.at(-1).slice();
    const mark = Math.min(Math.floor(time / step), sums.length - 2), found = sums[mark].slice();
    if (time > 0) for (const thread of threads) this.add(found, thread, factors, mark * step, time);
    return found;
  }

  // The weight of each node. `states` has 1 or 0 for each. Sums of whole numbers are exact.
  weigh(threads, states, since = 0, until = Infinity) {
    if (this.marks?.threads !== threads || this.marks.states !== states) this.marks = this.mark(threads, states);
    const sums = this.sumsUntil(until), earlier = this.sumsUntil(since), { one } = this;
    for (let i = 0; i < sums.length; i++) sums[i] = (sums[i] - earlier[i]) / one;
    return sums;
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
