// SPDX-License-Identifier: MIT
// Draws the rows that are in view on a canvas, with the root at the top.
"use strict";

const ROW = 19, PADDING = 4, NARROWEST = 0.5, FONT = "12px ui-monospace, Menlo, monospace";

// For each kind of code, a range of colours in which a function's name picks one.
const PALETTES = [
  [[240, 124, 88], [250, 190, 80]], [[102, 163, 224], [140, 203, 238]],
  [[102, 189, 124], [168, 216, 114]], [[88, 191, 180], [134, 217, 204]],
  [[184, 162, 220], [184, 162, 220]], [[150, 170, 200], [150, 170, 200]], [[240, 130, 170], [240, 130, 170]],
  [[212, 208, 201], [212, 208, 201]],
  [[92, 200, 220], [160, 228, 240]], [[142, 156, 240], [180, 192, 248]], [[200, 208, 72], [228, 232, 128]],
];
const MATCH = [[232, 121, 240], [232, 121, 240]];

function shadeOf(name) {
  const hash = hashOf(name.slice(0, 200));
  return ((hash ^ hash >> 8 ^ hash >> 16 ^ hash >> 24) & 255) / 255;
}

// `fade` is how far it goes towards a pale grey, which suits dark labels on either page.
function colourOf([from, to], shade, fade, isDark) {
  const [grey, light] = isDark ? [205, 0.92 - fade * 0.15] : [253, 1];
  const mix = (a, b, part) => a + (b - a) * part;
  return `rgb(${from.map((level, i) => mix(mix(level, to[i], shade), grey, fade) * light | 0)})`;
}

class Graph {
  constructor(profile, scroller, extent, canvas) {
    Object.assign(this, { profile, scroller, extent, canvas, drawn: [] });
  }

  nameOf(box) {
    return box.name ??= box.parent ? this.profile.name(box.fn) : "all";
  }

  // Lists the boxes that are wide enough, down to the last row in view. A run of narrower ones
  // becomes one strip, so that their weight does not look like their parent's own.
  layOut({ boxes, zoom }, width, lastRow) {
    const scale = width / zoom.weight, placed = [];
    if (!zoom.weight) return placed;
    for (let box = zoom; box; box = box.parent) placed.push({ box, depth: box.depth, x: 0, width });
    for (const queue = [zoom]; queue.length;) {
      const parent = queue.pop(), depth = parent.depth + 1;
      if (depth > lastRow) continue;
      const { starts } = boxes.level(parent), left = (parent.start - zoom.start) * scale;
      let strip = null;
      for (let i = 0; i + 1 < starts.length; i++) {
        const size = (starts[i + 1] - starts[i]) * scale;
        if (size >= NARROWEST) {
          queue.push(boxes.child(parent, i));
          placed.push({ box: queue.at(-1), depth, x: left + starts[i] * scale, width: size });
          strip = null;
        } else {
          if (!strip) placed.push(strip = { depth, x: left + starts[i] * scale, width: 0 });
          strip.width += size;
        }
      }
    }
    return placed;
  }

  draw(view) {
    const { scroller, canvas } = this;
    const width = this.extent.clientWidth, height = scroller.clientHeight, top = scroller.scrollTop;
    // The next screen is laid out too, which tells how far one may scroll.
    const placed = this.layOut(view, width, (top + 2 * height) / ROW);
    this.extent.style.height = `${(placed.reduce((d, p) => Math.max(d, p.depth), 0) + 1) * ROW}px`;
    this.extent.style.minHeight = canvas.style.height = `${height}px`;
    this.context = prepareCanvas(canvas, width, height, FONT);
    this.character = this.context.measureText("m").width;
    this.drawn = placed.filter(p => (p.depth + 1) * ROW > top && p.depth * ROW < top + height);
    for (const place of this.drawn) this.drawBox(view, place, place.depth * ROW - top);
  }

  drawBox({ scope, zoom, cursor, chosen, matches, isDark }, { box, x, width }, y) {
    const { context } = this, size = width - Math.min(width / 8, 1);
    if (!box) {
      context.fillStyle = colourOf(PALETTES[TASK], 0, 0.55, isDark);
      context.fillRect(x, y, width, ROW - 1);
      return;
    }
    const name = this.nameOf(box), isMatch = matches?.[box.fn];
    const fade = box.depth < zoom.depth || (matches && !isMatch) ? 0.72 : box.inlined ? 0.42 : 0;
    const kind = !scope.isSigned ? box.kind : this.profile.nodeNoise[box.node] & TOTAL_IS_NOISE ? TASK :
      box.net > 0 ? GREW : box.net < 0 ? SHRANK : TASK;
    const palette = isMatch ? MATCH : PALETTES[kind];
    context.fillStyle = colourOf(palette, box.shade ??= shadeOf(name), fade, isDark);
    context.fillRect(x, y, size, ROW - 1);
    context.fillStyle = context.strokeStyle = "#1c1915";
    if (box === cursor || box.fn === chosen) {
      context.lineWidth = box === cursor ? 2 : 1;
      context.strokeRect(x + 0.5, y + 0.5, Math.max(size - 1, 0), ROW - 2);
    }
    const room = size - 2 * PADDING;
    if (room < 3 * this.character) return;
    context.font = box.inlined ? `italic ${FONT}` : FONT;
    // Only ASCII is sure to have letters of one width.
    const widthOf = text => /^[ -~…]*$/.test(text) ? text.length * this.character : context.measureText(text).width;
    context.fillText(cutName(name, text => widthOf(text) <= room), x + PADDING, y + ROW - 6);
  }

  boxAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.scroller.scrollTop) / ROW);
    return this.drawn.find(p => p.depth === depth && offsetX >= p.x && offsetX < p.x + p.width)?.box;
  }

  // The nearest drawn box in the same row, to the left for -1 and to the right for 1.
  beside(box, direction) {
    const row = this.drawn.filter(p => p.box?.depth === box.depth).sort((a, b) => a.x - b.x);
    return row[row.findIndex(p => p.box === box) + direction]?.box;
  }

  reveal(box) {
    const { scroller } = this, y = box.depth * ROW, room = scroller.clientHeight;
    if (y >= scroller.scrollTop && y + 3 * ROW <= scroller.scrollTop + room) return;
    this.extent.style.height = `${y + room}px`;
    scroller.scrollTop = y - room / 3;
  }
}
