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
    for (const [name, step] of Object.entries(STEPS)) times[name] = await time("performance.now()", step);
    rounds.push(times);
  }
  console.log(JSON.stringify(rounds));
});
