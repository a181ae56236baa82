// SPDX-License-Identifier: MIT
// The view, which the URL holds, and what changes it.
"use strict";

const SORTS = /^-?(self|total|name|module)$/, WIDE_ENOUGH = 24;

class Viewer {
  constructor(profile, facts) {
    Object.assign(this, { profile, facts, limit: FIRST_PAGE, last: {} });
    this.samples = new Samples(profile, facts);
    this.graph = new Graph(profile, byId("graph"), byId("extent"), byId("canvas"));
    this.figures = new Figures(profile, facts, fn => this.change({ fn: profile.key(fn) }));
    this.calls = new Calls(this.figures, place => fillRows(byId("rows"), this.calls.rows(this.view), place));
    this.chooser = new Chooser(this.samples, facts, this);
    byId("invert").hidden = Boolean(facts.compares);
    document.body.classList.toggle("compares", Boolean(facts.compares));
  }

  get state() {
    return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  }

  // Each change is a step in the browser's history, unless it replaces the last.
  change(changes, replaces = false) {
    const entries = Object.entries({ ...this.state, ...changes }).filter(([, value]) => value !== "");
    history[replaces ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(entries)}`);
    this.update();
  }

  // Makes a value again only if what it is made from has changed.
  kept(name, from, make) {
    if (!this.last[name]?.from.every((item, i) => item === from[i]))
      this.last[name] = { from, value: make() };
    return this.last[name].value;
  }

  search(text) {
    try {
      return text ? this.profile.match(new RegExp(text)) : null;
    } catch {
      return null;
    }
  }

  scopeOf({ threads, states, since, until }) {
    const { profile, samples, facts } = this, totals = [Number(facts.before), Number(facts.after)];
    if (facts.compares) {
      const byShare = facts.compares === "shares";
      const sides = samples.threads.map((side, i) =>
        samples.weigh([side], [1, 1, 1, 1]).map(weight => byShare ? weight / totals[i] || 0 : weight));
      return Scope.ofSides(profile, ...sides, byShare ? 1 : Math.max(...totals));
    }
    const self = samples.weigh(threads, states, since, until);
    return !facts.whole ? new Scope(profile, profile.layer(self))
      : Scope.ofSigned(profile, self, this.chooser.describe().length ? 0 : Number(facts.whole));
  }

  update() {
    this.showGraph();
    this.showTables();
  }

  showGraph() {
    const { profile, state, view: old } = this, { q = "", theme } = state, choice = this.chooser.read(state);
    const inverted = Boolean(state.inverted) && !this.facts.compares, path = state.zoom?.split(".") ?? [];
    const scope = this.kept("scope", [choice.threads, choice.states, choice.since, choice.until], () => this.scopeOf(choice));
    const boxes = this.kept("boxes", [scope, inverted], () => new Boxes(scope, inverted));
    const zoom = this.kept("zoom", [boxes, state.zoom], () => boxes.find(path, (fn, key) => profile.hasKey(fn, key)));
    const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    this.view = { scope, boxes, zoom, isDark, limit: this.limit, chosen: profile.functionWithKey(state.fn),
                  cursor: old?.boxes === boxes && old.cursor ? zoom === old.zoom ? old.cursor : zoom : null,
                  matches: this.kept("matches", [q], () => this.search(q)),
                  sort: SORTS.test(state.sort) ? state.sort : "self" };
    byId("notice").textContent = [
      choice.isLost && "This file lacks the link's threads.", !scope.weight && "Nothing is in this choice.",
      scope.weight && zoom.depth < path.length && "The zoomed stack is not in this choice.",
      state.fn && this.view.chosen === undefined && "This file lacks the link's function."].filter(Boolean).join(" ");
    this.showControls(q, inverted);
    this.showCursor();
    if (zoom !== old?.zoom) this.graph.reveal(zoom);
    this.graph.draw(this.view);
  }

  showControls(q, inverted) {
    const { facts, figures, chooser } = this, { scope, isDark } = this.view;
    document.documentElement.classList.toggle("dark", isDark);
    const narrowing = facts.compares ? [] : chooser.describe();
    byId("summary").textContent = !narrowing.length ? facts.summary
      : [`${facts.event}: ${figures.withUnit(scope.whole)}`, ...narrowing].join(", ");
    if (byId("search").value !== q) byId("search").value = q;
    byId("invert").setAttribute("aria-pressed", inverted);
    this.showMatched(q);
    const key = (label, kind, fade) => element(
      "span", {}, swatch(colourOf(PALETTES[kind], 0.5, fade, isDark)), fade ? element("i", {}, label) : label);
    this.kept("legend", [isDark], () => byId("legend").replaceChildren(
      ...scope.isSigned ? [key("grew", GREW, 0), key("shrank", SHRANK, 0)] :
        KINDS.flatMap((label, kind) =>
          kind !== TASK && this.profile.frameKind.includes(kind) ? [key(label, kind, 0)] : []),
      facts.compares ? key("~ within noise", TASK, 0) : this.profile.inlined.includes(1) ? key("inlined", 0, 0.42) : ""));
    chooser.show(isDark);
  }

  showMatched(q, place = "") {
    const { scope, matches } = this.view, matched = byId("matched");
    matched.classList.toggle("wrong", Boolean(q) && !matches);
    matched.value = !q ? "" : !matches ? "not valid" : place + this.kept("matched", [scope, matches], () => {
      const weight = scope.matchedNodes(matches).reduce((sum, node) => sum + scope.net.total[node], 0);
      return `${this.figures.texts(weight, scope.whole)[0]} matched`;
    });
  }

  showTables() {
    const { view, figures, calls } = this, { scope, boxes, zoom, matches, sort, limit, isDark, chosen } = view;
    const isTree = this.state.tab === "calls";
    const list = this.kept("list", [scope, matches, sort, limit, isDark, chosen], () => functionRows(figures, view));
    this.kept("table", [list, isTree && boxes, isTree && zoom], () => {
      fillRows(byId("rows"), ...isTree ? [calls.rows(view), calls.place] : [list.rows]);
      Object.assign(byId("more"), { hidden: isTree || !list.left, textContent: `${list.left.toLocaleString("en")} more` });
    });
    byId("table").classList.toggle("calls", isTree);
    byId("tab").textContent = isTree ? "Show as a list" : "Show as a call tree";
    for (const button of document.querySelectorAll("[data-sort]")) {
      const column = button.dataset.sort, falls = /self|total/.test(column) !== sort.startsWith("-");
      button.disabled = isTree;
      button.parentNode.ariaSort = isTree || !sort.endsWith(column) ? null : falls ? "descending" : "ascending";
    }
    const shown = scope.sums.present[chosen] ? chosen : list.first, details = byId("details");
    this.kept("details", [scope, isDark, chosen, shown], () => {
      const hadFocus = details.matches(":focus-within");
      details.replaceChildren(...functionDetails(figures, view, shown));
      if (hadFocus) details.querySelector("[tabindex='0']")?.focus({ preventScroll: true });
    });
    this.kept("scrolled", [shown], () => { details.scrollTop = 0; });
  }

  describe(box) {
    const { profile, figures } = this, { scope } = this.view, { kind, node } = box;
    const isNoise = profile.nodeNoise[node] & TOTAL_IS_NOISE;
    const [main, beside] = figures.texts(box.net, scope.whole, scope.sides?.map(side => side.total[node]), isNoise);
    return [scope.sides ? beside : figures.withUnit(box.net), main, isNoise && "within noise",
            box.inlined && "inlined", kind && kind !== TASK && KINDS[kind],
            box.parent && profile.module(box.fn)].filter(Boolean).join(" · ");
  }

  zoomTo(box, chosen = box, replaces = false) {
    const keyOf = step => step.parent ? this.profile.key(step.fn) : "";
    if (box) this.change({ zoom: Boxes.pathOf(box).map(keyOf).join("."), fn: keyOf(chosen) }, replaces);
  }

  showCursor() {
    const box = this.view.cursor, brief = name => briefName(name, form => form.length <= LONGEST_IN_A_ROW);
    byId("cursor").textContent = box ? `${shorten(brief(this.graph.nameOf(box)))} · ${this.describe(box)}` : "";
  }

  moveTo(box) {
    if (!box) return;
    this.view.cursor = box;
    this.showCursor();
    this.graph.reveal(box);
    this.graph.draw(this.view);
  }

  // Goes to the next match or the previous one, heaviest first, and zooms just enough to show it.
  step(direction) {
    const { boxes, matches, cursor } = this.view;
    const found = matches && this.kept("found", [boxes, matches], () => boxes.matching(matches));
    if (!found?.boxes.length) return;
    const count = found.boxes.length, at = found.boxes.indexOf(cursor);
    const place = (at < 0 ? Math.min(direction, 0) + count : at + direction + count) % count, box = found.boxes[place];
    const shows = outer => box.weight * byId("extent").clientWidth >= WIDE_ENOUGH * outer.weight;
    this.zoomTo([boxes.root, ...Boxes.pathOf(box)].find(shows), box, true);
    this.moveTo(box);
    this.showMatched(this.state.q, `${place + 1} of ${count}${found.isCut ? "+" : ""} · `);
  }

  // The widest child, or on the way down to the zoom, the next box there.
  below(box) {
    const { boxes, zoom } = this.view;
    return box.depth < zoom.depth ? Boxes.pathOf(zoom)[box.depth] : boxes.child(box, boxes.order(box)[0]);
  }

  // Without arguments, it hides the tip.
  showTip(event, title, text) {
    const tip = byId("tip");
    tip.hidden = !event;
    if (!event) return;
    tip.replaceChildren(element("h2", {}, shorten(title)), element("p", {}, text));
    tip.style.left = "0";
    tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${event.clientY + 18}px`;
  }

  listen() {
    const on = (id, type, action) => byId(id).addEventListener(type, action), update = () => this.update();
    on("search", "input", event => this.change({ q: event.target.value }, true));
    on("invert", "click", () => this.change({ inverted: this.state.inverted ? "" : 1, zoom: "" }));
    on("theme", "click", () => this.change({ theme: this.view.isDark ? "light" : "dark" }, true));
    on("tab", "click", () => this.change({ tab: this.state.tab ? "" : "calls" }));
    on("reset", "click", () => {
      this.view.cursor = null;
      this.change({ q: "", zoom: "", fn: "" });
      byId("graph").focus();
    });
    on("more", "click", () => {
      this.limit += PAGE;
      update();
    });
    for (const button of document.querySelectorAll("[data-sort]")) {
      const column = button.dataset.sort;
      button.addEventListener("click", () => this.change({ sort: this.view.sort === column ? `-${column}` : column }));
    }
    on("canvas", "click", event => this.zoomTo(this.graph.boxAt(event)));
    on("canvas", "mousemove", event => {
      const box = this.graph.boxAt(event);
      this.showTip(...box ? [event, this.graph.nameOf(box), this.describe(box)] : []);
    });
    on("canvas", "mouseleave", () => this.showTip());
    on("graph", "scroll", () => this.graph.draw(this.view));
    new ResizeObserver(() => requestAnimationFrame(update)).observe(byId("graph"));
    addEventListener("hashchange", update);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", update);
    document.addEventListener("keydown", event => press(this, event));
  }
}

async function load(data) {
  if (!window.DecompressionStream || !Array.prototype.toSorted)
    throw new Error("This browser is too old for the viewer, which needs one from 2024 or later.");
  try {
    return new Profile(await unpack(data.textContent, Number(data.dataset.size)));
  } catch (cause) {
    throw new Error("This file is damaged or cut short. Copy it again, or make it again with whet.", { cause });
  }
}

async function start() {
  await new Promise(loaded => document.addEventListener("DOMContentLoaded", loaded));
  try {
    const profile = await load(byId("data"));
    byId("title").textContent = document.title;
    byId("failure").hidden = true;
    byId("page").hidden = false;
    window.viewer = new Viewer(profile, byId("data").dataset);
    window.viewer.showGraph();
    await new Promise(painted => requestAnimationFrame(() => setTimeout(painted)));
    performance.mark("graph");
    window.viewer.showTables();
    window.viewer.listen();
  } catch (error) {
    Object.assign(byId("failure"), { hidden: false, textContent: error.message });
    byId("page").hidden = true;
  }
}

window.started = start();
