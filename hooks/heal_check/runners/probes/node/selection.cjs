// Which tests run, in what order, and which are held back.
"use strict";
const { readFileSync } = require("node:fs");
const { digest } = require("./channel.cjs");

const HELD = "heal held this test back, so it did not run.";
const UNPLANNED = Infinity;

const placeOf = (test) => test.split("::")[0];

/** The files that the plan asks for, in its order. None if it asks for everything. */
function plannedFiles({ plan }) {
  return [...new Set(plan.tests.map((test) => `${plan.root}/${placeOf(test)}`))];
}

/** Keep those of a runner's files that the plan asks for, in its order. */
function inPlannedOrder(channel, files, pathOf) {
  const places = [...new Set(channel.plan.tests.map(placeOf))];
  if (!places.length) return files;
  const ranked = files.map((file) => [places.indexOf(channel.id(pathOf(file))), file]);
  const kept = ranked.filter(([rank]) => rank >= 0).sort(([a], [b]) => a - b);
  return kept.map(([, file]) => file);
}

/** For each of these ids that the plan asks for, its place in the order. */
function ranks({ plan }, tests) {
  if (!plan.tests.length) return new Map(tests.map((test) => [test, 0]));
  const known = new Set(tests);
  const places = new Set(tests.map(placeOf));
  const found = new Map();
  plan.tests.forEach((wanted, rank) => {
    let covered = [];
    if (known.has(wanted)) {
      covered = [wanted];
    } else if (places.has(placeOf(wanted))) {
      const pattern = new RegExp(`^${plan.patterns[rank]}(?:$|::)`, "s");
      covered = tests.filter((test) => pattern.test(test));
    }
    for (const test of covered) if (!found.has(test)) found.set(test, rank);
  });
  return found;
}

/**
 * Sort a tree of suites by rank, and return the lowest rank in it.
 * `childrenOf` gives a suite's own array, which is sorted in place, and nothing for a test.
 */
function sortTree(node, childrenOf, rankOf) {
  const children = childrenOf(node);
  if (!children) return rankOf(node) ?? UNPLANNED;
  const lowest = new Map(children.map((child) => [child, sortTree(child, childrenOf, rankOf)]));
  children.sort((a, b) => Math.sign(lowest.get(a) - lowest.get(b)) || 0);
  return lowest.get(children[0]) ?? UNPLANNED;
}

/** Whether a file that this process cannot load may have a test that a name filter lets run. */
function mayMatch(file, pattern) {
  if (!pattern || /[|[?*{]/.test(pattern.replace(/\\.|\.\*/g, ""))) return true;
  const words =
    pattern
      .replace(/\\./g, " ")
      .toLowerCase()
      .match(/[a-z]+/g) ?? [];
  try {
    const source = readFileSync(file, "utf8").toLowerCase();
    return words.every((word) => source.includes(word));
  } catch {
    return true;
  }
}

/** The other files of this runner in which tests may run. The main process has listed them all. */
function otherFiles(channel, file, pattern) {
  const files = channel.recall("files") ?? ["unknown"];
  return files.filter((other) => other !== file && mayMatch(other, pattern)).sort();
}

/**
 * Ask which of the tests to hold back, given all that this process will run, in order.
 * `elsewhere` returns what else runs in the command. `areRows` says whether all the tests are rows
 * of one table. Returns the error for each held test.
 */
function held(channel, tests, elsewhere = () => [], asked = tests, areRows = () => false) {
  const wanted = asked.filter((test) => channel.watch.has(test));
  if (!wanted.length) return new Map();
  const others = elsewhere().map((file) => channel.id(file));
  const before = {};
  let sofar = others.length ? digest(others.join("\0")) : "";
  for (const test of tests) {
    if (channel.watch.has(test)) before[test] ??= sofar;
    sofar = digest(`${sofar}\0${test}`);
  }
  const alone = !others.length && (tests.length === 1 || areRows());
  const { hold = [], errors = {} } = channel.ask("select", { tests: wanted, before, alone });
  return new Map(hold.map((test) => [test, errors[test] || HELD]));
}

/** Whether one statement declared all the tests. `siteOf` tells statements apart, if it can. */
function shareASite(tests, siteOf) {
  const first = siteOf(tests[0]);
  return Boolean(first) && tests.every((test) => siteOf(test) === first);
}

/** An error that shows the saved text, and none of the probe's frames. */
function savedError(text) {
  const error = new Error(text);
  error.stack = `Error: ${text}`;
  return error;
}

module.exports = {
  held,
  inPlannedOrder,
  otherFiles,
  plannedFiles,
  ranks,
  savedError,
  shareASite,
  sortTree,
};
