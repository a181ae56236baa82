// SPDX-License-Identifier: MIT
// The view, which the URL holds, and what changes it.
"use strict";

const byId = id => document.getElementById(id);
const SORTS = /^-?(self|total|name|module)$/;

class Viewer {
  constructor(profile, { unit, root }) {
    Object.assign(this, { profile, unit, root, limit: PAGE, last: {} });
    this.graph = new Graph(profile, byId("graph"), byId("extent"), byId("canvas"));
    this.tables = new Tables(profile, unit, fn => this.change({ fn }));
    this.tasks = profile.children(0).filter(node => profile.isTask(node))
      .sort((a, b) => profile.total[b] - profile.total[a]);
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

  update() {
    this.showGraph();
    this.showTables();
  }

  showGraph() {
    const { profile, state } = this, { q = "", thread, inverted, theme } = state;
    const task = this.tasks.find(node => profile.name(profile.fn[node]) === thread) ?? 0;
    const scope = this.kept("scope", [task], () => new Scope(profile, task, this.root !== ""));
    const boxes = this.kept("boxes", [scope, inverted], () => new Boxes(scope, Boolean(inverted)));
    const zoom = boxes.find(state.zoom?.split(".").map(Number) ?? []);
    const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    const old = this.view;
    this.view = { scope, boxes, zoom, isDark, limit: this.limit, chosen: Number(state.fn),
                  cursor: old?.boxes === boxes && old.cursor ? zoom === old.zoom ? old.cursor : zoom : null,
                  matches: this.kept("matches", [q], () => this.search(q)),
                  sort: SORTS.test(state.sort) ? state.sort : "self" };
    this.showControls(q, task, inverted);
    this.showCursor();
    if (zoom !== old?.zoom) this.graph.reveal(zoom);
    this.graph.draw(this.view);
  }

  showControls(q, task, inverted) {
    const { scope, matches, isDark } = this.view, matched = byId("matched");
    document.documentElement.classList.toggle("dark", isDark);
    if (byId("search").value !== q) byId("search").value = q;
    byId("thread").value = task;
    byId("invert").setAttribute("aria-pressed", Boolean(inverted));
    matched.classList.toggle("wrong", Boolean(q) && !matches);
    matched.value = !q ? "" : !matches ? "not valid" : this.kept("matched", [scope, matches], () =>
      `${formatShare(scope.matchedWeight(matches), scope.whole)} matched`);
    const key = (label, kind, fade) => {
      const swatch = element("i", { className: "swatch" });
      swatch.style.background = colourOf(PALETTES[kind], 0.5, fade, isDark);
      return element("span", {}, swatch, fade ? element("i", {}, label) : label);
    };
    this.kept("legend", [isDark], () => byId("legend").replaceChildren(
      ...this.profile.whole ? [key("grew", GREW, 0), key("shrank", SHRANK, 0)] :
        KINDS.slice(0, TASK).flatMap((label, kind) =>
          this.profile.frameKind.includes(kind) ? [key(label, kind, 0)] : []),
      this.profile.inlined.includes(1) ? key("inlined", 0, 0.42) : ""));
  }

  showTables() {
    const { view } = this, { scope, matches, sort, limit, isDark } = view, { fn } = this.state;
    const first = this.kept("table", [scope, matches, sort, limit, isDark, fn], () => {
      const { rows, left, first } = this.tables.functions(view);
      const hadFocus = byId("rows").matches(":focus-within");
      byId("rows").replaceChildren(...rows);
      if (hadFocus) rows.find(row => row.className === "chosen")?.focus();
      Object.assign(byId("more"), { hidden: !left, textContent: `${left.toLocaleString("en")} more` });
      return first;
    });
    for (const button of document.querySelectorAll("[data-sort]")) {
      const column = button.dataset.sort, falls = /self|total/.test(column) !== sort.startsWith("-");
      button.parentNode.ariaSort = !sort.endsWith(column) ? null : falls ? "descending" : "ascending";
    }
    const shown = scope.sums.total[view.chosen] ? view.chosen : first;
    this.kept("details", [scope, isDark, fn, shown],
              () => byId("details").replaceChildren(...this.tables.details(view, shown)));
  }

  describe(box) {
    const { profile, unit } = this, { kind } = box;
    const weight = formatWeight(box.net, unit), bare = /\d$/.test(weight);
    return [`${weight}${bare ? ` ${unit}` : ""}`, formatShare(box.net, this.view.scope.whole),
            box.inlined && "inlined", kind && kind !== TASK && KINDS[kind],
            box.parent && profile.module(box.fn)].filter(Boolean).join(" · ");
  }

  zoomTo(box) {
    if (box) this.change({ zoom: Boxes.pathOf(box).join("."), fn: box.parent ? box.fn : "" });
  }

  showCursor() {
    const box = this.view.cursor;
    byId("cursor").textContent = box ? `${shorten(this.graph.nameOf(box))} · ${this.describe(box)}` : "";
  }

  moveTo(box) {
    if (!box) return;
    this.view.cursor = box;
    byId("graph").focus();
    this.showCursor();
    this.graph.reveal(box);
    this.graph.draw(this.view);
  }

  // The widest child, or on the way down to the zoom, the next box there.
  below(box) {
    const { boxes, zoom } = this.view;
    if (box.depth < zoom.depth) return boxes.find(Boxes.pathOf(zoom).slice(0, box.depth + 1));
    const { starts } = boxes.level(box);
    let best = 0;
    for (let i = 1; i + 1 < starts.length; i++)
      if (starts[i + 1] - starts[i] > starts[best + 1] - starts[best]) best = i;
    return boxes.child(box, best);
  }

  showTip(event) {
    const box = this.graph.boxAt(event), tip = byId("tip");
    tip.hidden = !box;
    if (!box) return;
    tip.replaceChildren(element("h2", {}, shorten(this.graph.nameOf(box))),
                        element("p", {}, this.describe(box)));
    tip.style.left = "0";
    tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${event.clientY + 18}px`;
  }

  press(event) {
    const { graph, view } = this, at = view.cursor ?? view.zoom, graphKeys = {
      ArrowLeft: () => this.moveTo(graph.beside(at, -1)),
      ArrowRight: () => this.moveTo(graph.beside(at, 1)),
      ArrowUp: () => this.moveTo(at.parent),
      ArrowDown: () => this.moveTo(this.below(at)),
      Enter: () => this.zoomTo(at),
    }, pageKeys = {
      Backspace: () => this.zoomTo(view.zoom.parent),
      "/": () => byId("search").select(),
      i: () => byId("invert").click(),
      t: () => byId("theme").click(),
    };
    const action = event.key === "Escape" ? () => byId("reset").click()
      : event.target.matches("input") ? event.key === "Enter" && (() => byId("graph").focus())
      : event.target.matches("select") ? null
      : event.key === "Enter" && event.target.matches("button, tr") ? null
      : pageKeys[event.key] ?? graphKeys[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  listen() {
    const { profile } = this, thread = byId("thread"), canvas = byId("canvas");
    const nameOf = node => profile.name(profile.fn[node]), redraw = () => this.graph.draw(this.view);
    thread.append(new Option(this.root === "process" ? "All processes" : "All threads", 0));
    for (const node of this.tasks)
      thread.append(new Option(`${nameOf(node)} (${formatShare(profile.total[node], profile.total[0])})`, node));
    thread.hidden = this.tasks.length < 2;
    thread.onchange = () => this.change({ thread: +thread.value ? nameOf(thread.value) : "", zoom: "" });
    byId("search").oninput = event => this.change({ q: event.target.value }, true);
    byId("invert").onclick = () => this.change({ inverted: this.state.inverted ? "" : 1, zoom: "" });
    byId("theme").onclick = () => this.change({ theme: this.view.isDark ? "light" : "dark" }, true);
    byId("reset").onclick = () => {
      this.view.cursor = null;
      this.change({ q: "", zoom: "", fn: "" });
      byId("graph").focus();
    };
    byId("more").onclick = () => {
      this.limit *= 4;
      this.update();
    };
    for (const button of document.querySelectorAll("[data-sort]")) {
      const column = button.dataset.sort;
      button.onclick = () => this.change({ sort: this.view.sort === column ? `-${column}` : column });
    }
    canvas.onclick = event => this.zoomTo(this.graph.boxAt(event));
    canvas.onmousemove = event => this.showTip(event);
    canvas.onmouseleave = () => { byId("tip").hidden = true; };
    byId("graph").onscroll = window.onresize = redraw;
    window.onhashchange = matchMedia("(prefers-color-scheme: dark)").onchange = () => this.update();
    document.onkeydown = event => this.press(event);
  }
}

async function start() {
  const data = byId("data");
  byId("title").textContent = document.title;
  byId("summary").textContent = data.dataset.summary;
  const profile = new Profile(await unpack(data.textContent), data.dataset.whole);
  window.viewer = new Viewer(profile, data.dataset);
  window.viewer.listen();
  window.viewer.showGraph();
  await new Promise(painted => requestAnimationFrame(() => setTimeout(painted)));
  performance.mark("graph");
  window.viewer.showTables();
}

window.started = start();
