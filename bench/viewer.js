// SPDX-License-Identifier: MIT
// Prints, for some visits to a page, the milliseconds from each step to the next picture.
"use strict";
const { withBrowser } = require("../tests/fixtures/browser.js");

const PAINTED = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)))";
const STEPS = {
  Zoom: "viewer.zoomTo(viewer.below(viewer.below(viewer.view.zoom)))",
  Move: "viewer.moveTo(viewer.below(viewer.view.zoom))",
  Search: `viewer.change({ q: "^f12.*7$" })`,
  Invert: `byId("invert").click()`,
};

// For a page with times. Half of the time is the most work.
const range = (since, until) =>
  `viewer.chooser.chooseRange(${since} * viewer.samples.duration, ${until} * viewer.samples.duration)`;
const TIMED_STEPS = {
  "A tenth of the time": range(0.3, 0.4),
  "Half": range(0.2, 0.7),
  "Nine tenths": range(0.05, 0.95),
  "A thread": "viewer.chooser.chooseThreads([viewer.samples.threads[500]])",
};

withBrowser(async browser => {
  browser.domains = ["Page"];
  const rounds = [];
  while (rounds.length < 7) {
    await browser.open(process.argv[2]);
    const time = (start, step) => browser.run(
      `(async () => { const start = ${start}; ${step}; ${PAINTED}; return performance.now() - start; })()`);
    const tables = await time(0, "");
    const graph = await browser.run(`performance.getEntriesByName("graph")[0].startTime`);
    const times = { "Open: graph": graph, "Open: tables": tables };
    const steps = await browser.run("viewer.samples.tick") ? TIMED_STEPS : STEPS;
    for (const [name, step] of Object.entries(steps)) times[name] = await time("performance.now()", step);
    rounds.push(times);
  }
  console.log(JSON.stringify(rounds));
});
