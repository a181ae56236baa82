// SPDX-License-Identifier: MIT
// The choice of threads, states and time: its form in the URL, and its controls. Threads go by name
// where that tells which are meant, so that a link also works for another run.
"use strict";

const listIn = text => text?.split(",") ?? [];
const nameInList = thread => encodeURIComponent(thread.name) || "-";
const weightOf = thread => thread.byState.reduce((a, b) => a + b);

class Chooser {
  // `page` has change(), kept() and showTip().
  constructor(samples, { states, unit, compares }, page) {
    Object.assign(this, { samples, page, unit });
    const has = state => samples.threads.some(thread => thread.byState[state] > 0);
    this.present = STATES.map((_, state) => states === "1" && has(state));
    this.timeline = samples.tick ? new Timeline(samples, unit, this) : null;
    byId("timeline").hidden = byId("range").hidden = !this.timeline;
    byId("picker").hidden = samples.threads.length < 2;
    byId("choice").hidden = Boolean(compares);
    this.boxes = STATES.map((name, state) => {
      const box = element("input", { type: "checkbox", id: `state-${name}` });
      box.addEventListener("change", () => page.change({
        states: STATES.filter((_, i) => this.boxes[i].checked).join() || "none" }));
      if (this.present[state]) byId("states").append(element("label", {}, box, swatch(STATE_COLOURS[state]), name));
      return box;
    });
    this.listen();
  }

  read(state) {
    const { samples, page } = this, { tick, duration } = samples;
    const found = page.kept("threads", [state.thread, state.tid], () => {
      const names = new Set(listIn(state.thread)), tids = new Set(listIn(state.tid));
      return samples.threads.filter(thread => names.has(nameInList(thread)) || tids.has(String(thread.tid)));
    });
    const onlyIdle = this.present.indexOf(true) === IDLE;
    const states = page.kept("states", [state.states], () => STATES.map((name, i) =>
      Number(state.states ? listIn(state.states).includes(name) : i !== IDLE || onlyIdle)));
    const time = (text, otherwise) =>
      tick && text && Number(text) >= 0 ? Math.round(text * 1e9 / tick) * tick : otherwise;
    const [first, last] = listIn(state.window).map(text => time(text));
    const since = time(state.since, 0);
    return this.choice = {
      threads: found.length ? found : samples.threads, states,
      isNarrow: found.length > 0 && found.length < samples.threads.length,
      isLost: !found.length && Boolean(state.thread || state.tid),
      since, until: Math.max(since, time(state.until, Infinity)),
      window: first < last && last < Infinity ? [first, last] : [0, duration] };
  }

  describeThreads() {
    const { threads, isNarrow } = this.choice, all = this.samples.threads.length.toLocaleString("en");
    if (!isNarrow) return `All ${all} threads`;
    return threads.length <= 2 ? threads.map(threadLabel).join(" and ") : `${threads.length} of ${all} threads`;
  }

  // What narrows the choice, if anything does.
  describe() {
    const { states, since, until, isNarrow } = this.choice;
    const hidden = STATES.filter((_, i) => this.present[i] && !states[i]);
    const end = Math.min(until, this.samples.duration);
    return [isNarrow && this.describeThreads(), (since > 0 || until < Infinity) && `from ${since / 1e9} to ${end / 1e9} s`,
            hidden.length && `without ${hidden.join(" or ")} time`].filter(Boolean);
  }

  show(isDark) {
    const { choice, samples } = this, hasRange = choice.since > 0 || choice.until < Infinity;
    byId("picked").textContent = this.describeThreads();
    this.boxes.forEach((box, state) => { box.checked = choice.states[state]; });
    byId("since").value = choice.since / 1e9;
    byId("until").value = Math.min(choice.until, samples.duration) / 1e9;
    byId("magnify").disabled = !hasRange;
    byId("always").disabled = !hasRange && choice.window[1] - choice.window[0] === samples.duration;
    const chosen = new Set(choice.isNarrow ? choice.threads : []);
    for (const { box, threads } of this.rows ?? []) {
      box.checked = threads.every(thread => chosen.has(thread));
      box.indeterminate = !box.checked && threads.some(thread => chosen.has(thread));
    }
    this.timeline?.draw(choice, isDark);
  }

  chooseThreads(threads) {
    const chosen = new Set(threads), others = this.samples.threads.filter(thread => !chosen.has(thread));
    const shared = new Set(others.map(nameInList)), goesByName = t => !t.tid || !shared.has(nameInList(t));
    const list = (items, spell) => others.length ? [...new Set(items.map(spell))].join() : "";
    this.page.change({ thread: list([...chosen].filter(goesByName), nameInList),
                       tid: list([...chosen].filter(t => !goesByName(t)), t => t.tid) });
  }

  toggleThreads(threads, keepsOthers) {
    const chosen = new Set(this.choice.isNarrow ? this.choice.threads : []);
    const wereChosen = threads.every(thread => chosen.has(thread)) && (keepsOthers || chosen.size === threads.length);
    if (!keepsOthers) chosen.clear();
    for (const thread of threads) chosen[wereChosen ? "delete" : "add"](thread);
    this.chooseThreads(chosen);
  }

  toggleThread(thread, keepsOthers) {
    this.toggleThreads([thread], keepsOthers);
  }

  // Without arguments, all time.
  chooseRange(since = 0, until = Infinity) {
    this.page.change({ since: since > 0 ? since / 1e9 : "", until: until < this.samples.duration ? until / 1e9 : "" });
  }

  showTip(...what) {
    this.page.showTip(...what);
  }

  listThreads() {
    const { threads, one } = this.samples, processes = new Map();
    for (const thread of threads) {
      const name = [thread.process, thread.pid].filter(Boolean).join(" ");
      (processes.get(name) ?? processes.set(name, []).get(name)).push(thread);
    }
    const row = (className, text, own) => {
      const box = element("input", { type: "checkbox" });
      const weight = formatWeight(own.reduce((sum, thread) => sum + weightOf(thread), 0) / one, this.unit);
      box.addEventListener("change", () => this.toggleThreads(own, true));
      const label = element("label", { className }, box, element("bdi", {}, text), element("span", { className: "note" }, weight));
      return { box, label, text, threads: own };
    };
    this.rows = [...processes].flatMap(([name, own]) => [
      ...processes.size > 1 ? [row("process", `process ${name}`, own)] : [],
      ...own.map(thread => row("thread", threadLabel(thread), [thread]))]);
    for (const { label } of this.rows) byId("threads").append(label);
    this.page.update();
  }

  listen() {
    const on = (id, type, action) => byId(id).addEventListener(type, action), picker = byId("picker");
    on("picker", "toggle", () => this.rows ?? this.listThreads());
    on("sieve", "input", ({ target }) => {
      for (const row of this.rows) row.label.hidden = !row.text.toLowerCase().includes(target.value.toLowerCase());
    });
    on("listed", "click", () => this.chooseThreads(this.rows.flatMap(row => row.label.hidden ? [] : row.threads)));
    on("everyone", "click", () => this.chooseThreads([]));
    for (const id of ["since", "until"])
      on(id, "change", () => this.chooseRange(Math.round(byId("since").value * 1e9),
                                              Math.round((byId("until").value || Infinity) * 1e9)));
    on("magnify", "click", () => this.page.change({ window: `${byId("since").value},${byId("until").value}` }));
    on("always", "click", () => this.page.change({ since: "", until: "", window: "" }));
    document.addEventListener("pointerdown", event => { picker.open &&= picker.contains(event.target); });
  }
}
