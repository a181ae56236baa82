// SPDX-License-Identifier: MIT
// Elements, names and numbers as text. Names only ever become text nodes.
"use strict";

const LONGEST_NAME = 2000, LONGEST_IN_A_ROW = 90;

const byId = id => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch(colour) {
  const made = element("i", { className: "swatch" });
  made.style.background = colour;
  return made;
}

function basename(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

// FNV-1a.
function hashOf(text, hash = 0x811c9dc5) {
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

function formatWeight(weight, unit) {
  if (weight < 0) return `-${formatWeight(-weight, unit)}`;
  const steps = { nanoseconds: ["ns", "µs", "ms", "s"], microseconds: ["µs", "ms", "s"],
                  bytes: ["B", "kB", "MB", "GB", "TB"] };
  if (!Object.hasOwn(steps, unit))
    return weight.toLocaleString("en", Number.isInteger(weight) ? {} : { maximumSignificantDigits: 10 });
  let step = 0;
  for (; weight >= 1000 && step + 1 < steps[unit].length; step++) weight /= 1000;
  return `${weight.toFixed(step ? 2 : 0)} ${steps[unit][step]}`;
}

function formatShare(part, whole) {
  return `${(100 * part / (Math.abs(whole) || Infinity)).toFixed(2)}%`;
}

function shorten(name) {
  return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME / 2)}…${name.slice(-LONGEST_NAME / 2)}` : name;
}

// Keeps what lies within at most `kept` pairs of brackets.
function elide(name, kept, opening, closing) {
  let depth = 0;
  return name.replace(/operator(?:<=>|<<=?|>>=?|->\*?|[<>]=?|\(\))|->|[<>()]|[^<>()o-]+|[^]/g, piece => {
    const isBracket = piece.length === 1;
    if (isBracket && depth && closing.includes(piece)) depth--;
    const shown = depth <= kept ? piece : "";
    return isBracket && opening.includes(piece) && depth++ === kept ? `${shown}…` : shown;
  }).replaceAll("(…)", whole => name.includes("()") && !/\([^)]/.test(name) ? "()" : whole);
}

// The first of ever shorter forms that fits, or else the shortest. Arguments of templates go first.
function briefName(name, fits) {
  if (fits(name) || !/[<(]/.test(name)) return name;
  for (const kept of [2, 1, 0]) {
    const form = elide(name, kept, "<", ">");
    if (fits(form)) return form;
  }
  return elide(name, 0, "<(", ">)");
}

// A name with a scope keeps its end, and any other its start.
function cutName(name, fits) {
  const form = briefName(name, fits);
  if (fits(form)) return form;
  const keepsEnd = /::|\w[./]\w/.test(form);
  const letters = [...keepsEnd ? form.slice(-LONGEST_NAME) : form.slice(0, LONGEST_NAME)];
  const cut = count => keepsEnd ? `…${letters.slice(-count).join("")}` : `${letters.slice(0, count).join("")}…`;
  let low = 0;
  for (let high = letters.length; high - low > 1;) {
    const middle = (low + high) >> 1;
    if (fits(cut(middle))) low = middle;
    else high = middle;
  }
  return low > 1 ? cut(low) : "";
}

// Gives the canvas as many pixels as the screen has for it, and clears it.
function prepareCanvas(canvas, width, height, font) {
  const context = canvas.getContext("2d"), ratio = devicePixelRatio;
  Object.assign(canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
  context.scale(ratio, ratio);
  context.font = font;
  return context;
}
