// SPDX-License-Identifier: MIT
// A track for each thread, under their sum. Dragging chooses a range, and a name chooses its thread.
"use strict";

const TRACK = 16, USUAL_TRACKS = 8, AXIS = 16, LEAST_DRAG = 3;
const STATE_COLOURS = ["#e8702a", "#d6337f", "#6f8fbd", "#9995"];

function threadLabel({ name, tid }) {
  return [name, tid].filter(Boolean).join(" ") || "[unknown]";
}

class Timeline {
  // `listener` has chooseRange(), toggleThread() and showTip().
  constructor(samples, unit, listener) {
    Object.assign(this, { samples, listener, isTime: unit === "nanoseconds" });
    const busy = thread => thread.byState[0] + thread.byState[1];
    this.threads = samples.threads.length > 1 ? samples.threads.toSorted((a, b) => busy(b) - busy(a)) : [];
    byId("lanes").style.height = `${Math.min(this.threads.length, USUAL_TRACKS + 0.5) * TRACK}px`;
    byId("lanes-extent").style.height = `${this.threads.length * TRACK}px`;
    this.listen(byId("timeline"));
  }

  get margin() {
    return Math.min(170, this.width >> 2);
  }

  xOf(time) {
    const [since, until] = this.choice.window;
    return this.margin + (this.width - this.margin) * Math.max(0, Math.min(1, (time - since) / (until - since)));
  }

  // The nearest round time.
  timeAt(x) {
    const [since, until] = this.choice.window, perPixel = (until - since) / (this.width - this.margin);
    const step = Math.max(this.samples.tick, 10 ** Math.floor(Math.log10(perPixel)));
    const time = Math.round((since + (x - this.margin) * perPixel) / step) * step;
    return Math.max(since, Math.min(until, time));
  }

  columnsOf(threads) {
    const columns = new Float64Array(4 * Math.max(1, this.width - this.margin));
    for (const thread of threads) this.samples.spread(columns, thread, ...this.choice.window);
    return columns;
  }

  // States are stacked from the bottom. `full` is the weight that fills a column, or 0 for the most.
  paint(context, columns, states, full, bottom, height) {
    const heights = new Float64Array(columns.length >> 2);
    const sums = heights.map((_, x) => states.reduce((sum, on, state) => sum + on * columns[4 * x + state], 0));
    full ||= sums.reduce((a, b) => Math.max(a, b));
    states.forEach((isShown, state) => {
      context.fillStyle = STATE_COLOURS[state];
      for (let x = 0; isShown && x < heights.length; x++) {
        const size = height * columns[4 * x + state] / Math.max(full, sums[x]);
        if (size > 0) context.fillRect(this.margin + x, bottom - (heights[x] += size), 1, size);
      }
    });
  }

  label(context, text, y) {
    context.fillStyle = getComputedStyle(document.body).color;
    context.fillText(cutName(text, form => context.measureText(form).width < this.margin - 6), 0, y);
  }

  drawOverview() {
    const { width, choice } = this, canvas = byId("overview"), height = canvas.clientHeight;
    const context = prepareCanvas(canvas, width, height, "11px system-ui, sans-serif");
    canvas.style.width = `${width}px`;
    const [since, until] = choice.window, rough = (until - since) * 90 / (width - this.margin);
    const power = 10 ** Math.floor(Math.log10(rough)), step = power * [1, 2, 5, 10].find(f => f * power >= rough);
    this.label(context, this.threads.length ? "Sum of the chosen" : threadLabel(this.samples.threads[0]), height - 12);
    for (let time = Math.ceil(since / step) * step; time < until; time += step) {
      context.fillRect(Math.round(this.xOf(time)), 2, 1, AXIS - 4);
      context.fillText(`${+(time / 1e9).toFixed(9)} s`, this.xOf(time) + 4, AXIS - 5);
    }
    const key = `${since} ${until} ${width}`;
    if (this.sum?.key !== key || this.sum.threads !== choice.threads)
      this.sum = { key, threads: choice.threads, columns: this.columnsOf(choice.threads) };
    this.paint(context, this.sum.columns, choice.states, 0, height - 2, height - AXIS - 2);
  }

  drawTracks() {
    const { width, choice } = this, { scrollTop, clientHeight } = byId("lanes"), chosen = new Set(choice.threads);
    const height = Math.min(clientHeight, this.threads.length * TRACK), [since, until] = choice.window;
    const context = prepareCanvas(byId("tracks"), width, height, "11px system-ui, sans-serif");
    byId("tracks").style.height = `${height}px`;
    const first = Math.floor(scrollTop / TRACK), shown = this.threads.slice(first, first + height / TRACK + 2);
    const full = this.isTime ? (until - since) / (width - this.margin) : 0;
    shown.forEach((thread, i) => {
      const bottom = (first + i + 1) * TRACK - scrollTop;
      context.globalAlpha = 1;
      this.label(context, `${chosen.has(thread) && choice.isNarrow ? "✓ " : ""}${threadLabel(thread)}`, bottom - 4);
      context.globalAlpha = chosen.has(thread) ? 1 : 0.3;
      this.paint(context, this.columnsOf([thread]), [1, 1, 1, 1], full, bottom - 1, TRACK - 2);
    });
  }

  drawBand(since, until) {
    const band = byId("band"), left = this.xOf(since);
    band.hidden = since <= 0 && until >= this.samples.duration;
    Object.assign(band.style, { left: `${left}px`, width: `${Math.max(2, this.xOf(until) - left)}px` });
  }

  // What is drawn depends only on `from`, so a new range moves just the band.
  draw(choice, isDark) {
    const width = byId("lanes-extent").clientWidth;
    const from = [width, byId("lanes").clientHeight, isDark, choice.threads, choice.states, ...choice.window];
    Object.assign(this, { choice, width });
    if (!this.from?.every((item, i) => item === from[i])) {
      this.drawOverview();
      this.drawTracks();
    }
    this.from = from;
    this.drawBand(choice.since, choice.until);
  }

  threadAt(event) {
    const lanes = byId("lanes"), y = event.clientY - lanes.getBoundingClientRect().top;
    return y < 0 ? undefined : this.threads[Math.floor((y + lanes.scrollTop) / TRACK)];
  }

  listen(area) {
    const xOf = event => event.clientX - area.getBoundingClientRect().left;
    const rangeTo = event => [this.timeAt(this.start), this.timeAt(xOf(event))].sort((a, b) => a - b);
    area.addEventListener("pointerdown", event => {
      if (event.button !== 0 || !event.target.matches("canvas")) return;
      this.start = xOf(event);
      area.setPointerCapture(event.pointerId);
    });
    area.addEventListener("pointermove", event => {
      const thread = this.threadAt(event), isDragging = this.start !== undefined;
      const times = isDragging ? rangeTo(event) : [this.timeAt(xOf(event))];
      if (isDragging) this.drawBand(...times);
      this.listener.showTip(event, thread && !isDragging ? threadLabel(thread) : "",
                            xOf(event) < this.margin && !isDragging ? "" : `${times.map(time => time / 1e9).join(" to ")} s`);
    });
    area.addEventListener("pointerup", event => {
      if (this.start === undefined) return;
      const [since, until] = rangeTo(event), thread = this.threadAt(event);
      const isClick = Math.abs(xOf(event) - this.start) < LEAST_DRAG, isOnName = this.start < this.margin;
      this.start = undefined;
      if (isClick && isOnName && thread) this.listener.toggleThread(thread, event.shiftKey || event.ctrlKey || event.metaKey);
      else if (isClick || since === until) this.listener.chooseRange();
      else this.listener.chooseRange(since, until);
    });
    area.addEventListener("pointercancel", () => {
      this.start = undefined;
      this.drawBand(this.choice.since, this.choice.until);
    });
    area.addEventListener("pointerleave", () => this.listener.showTip());
    byId("lanes").addEventListener("scroll", () => this.drawTracks());
  }
}
