// The Mocha probe. It listens to the runner's events, so reporters and output stay the user's.
"use strict";
const { EventEmitter } = require("node:events");
const failure = require("./failure.cjs");
const reach = require("./reach.cjs");
const selection = require("./selection.cjs");
const watcher = require("./watcher.cjs");

function start(channel) {
  // Mocha's runner is an EventEmitter, whichever module format this version is written in.
  const emit = EventEmitter.prototype.emit;
  EventEmitter.prototype.emit = function (name, ...args) {
    if (name === "start" && typeof this.suite?.eachTest === "function") {
      EventEmitter.prototype.emit = emit;
      if (!this.isParallelMode?.()) new Run(this, channel).attach();
    }
    return emit.call(this, name, ...args);
  };
  watcher.watch(channel);
}

function testsIn(suite) {
  return [...suite.tests, ...suite.suites.flatMap(testsIn)];
}

/** Add the CommonJS modules that these have required, which catches computed names too. */
function addRequired(files) {
  for (const file of files) {
    if (file.includes("/node_modules/")) continue;
    for (const child of require.cache[file]?.children ?? []) files.add(child.filename);
  }
  return files;
}

class Run {
  constructor(runner, channel) {
    this.runner = runner;
    this.channel = channel;
    this.atLoad = watcher.take();
    this.testFiles = new Set(testsIn(runner.suite).flatMap((test) => test.file ?? []));
  }

  id(test) {
    return this.channel.id(test.file, test.titlePath());
  }

  attach() {
    const { channel, runner } = this;
    channel.hello("mocha", process.argv.slice(2), { filtered: String(runner._grep) !== "/.*/" });
    this.choose();
    runner.on("test", (test) => test.isPending() || channel.start(this.id(test)));
    runner.on("pass", (test) => this.send(test, test.currentRetry() ? "flaky" : "passed"));
    runner.on("pending", (test) => this.send(test, "skipped"));
    runner.on("fail", (test, error) => this.onFailure(test, error));
    runner.on("end", () => reach.reportWritten(channel, watcher.state.touched));
  }

  choose() {
    const { channel, runner } = this;
    const listed = () => testsIn(runner.suite).filter((test) => test.file);
    const mayRun = channel.confirmDatabase();
    const ranks = selection.ranks(channel, mayRun ? listed().map((test) => this.id(test)) : []);
    if (channel.plan.tests.length || !mayRun) this.keep(runner.suite, ranks);
    const isPicked = (test) => runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
    const tests = listed().filter((test) => isPicked(test) && !test.isPending());
    const ids = tests.map((test) => this.id(test));
    // Mocha has no tables. A loop gives each of its tests the same function.
    const areRows = () => selection.shareASite(tests, (test) => test.file + test.body);
    const held = selection.held(channel, ids, () => [], ids, areRows);
    for (const test of tests.filter((each) => held.has(this.id(each)))) {
      test.async = false;
      test.fn = () => {
        throw selection.savedError(held.get(this.id(test)));
      };
    }
  }

  /** Leave only the ranked tests in a suite, in order. Returns the lowest rank. */
  keep(suite, ranks) {
    const rankOf = (test) => (test.file ? ranks.get(this.id(test)) : undefined);
    suite.tests = suite.tests.filter((test) => rankOf(test) !== undefined);
    suite.tests.sort((a, b) => rankOf(a) - rankOf(b));
    const lowest = new Map(suite.suites.map((child) => [child, this.keep(child, ranks)]));
    suite.suites = suite.suites.filter((child) => lowest.get(child) < Infinity);
    suite.suites.sort((a, b) => lowest.get(a) - lowest.get(b));
    return Math.min(...suite.tests.slice(0, 1).map(rankOf), ...lowest.values());
  }

  send(test, result, fields) {
    const seconds = (test.duration ?? 0) / 1000;
    this.channel.send("result", { test: this.id(test), result, seconds, ...fields });
  }

  onFailure(test, error) {
    const { channel } = this;
    const fields = failure.describe(channel, error, test.file);
    if (test.type === "test" && test.file) {
      this.send(test, "failed", { ...fields, reach: this.sendReach(test.file, fields.message) });
      return;
    }
    if (test.ctx?.currentTest) channel.send("end", { test: this.id(test.ctx.currentTest) });
    channel.send("fault", fields);
  }

  /** All files share one process, so what was opened counts for each test that comes after. */
  sendReach(file, message) {
    const { channel, atLoad } = this;
    const now = watcher.state.touched;
    const size = [now.paths, now.folders, now.refused, now.accepted].map((set) => set.size);
    const key = JSON.stringify([file, size, now.spawned]);
    if (this.lastKey === key) return reach.idOf(channel, file);
    const touched = new watcher.Touched();
    // Mocha itself has read every source file, and listed their folders.
    const isData = (path) => !reach.SOURCE.test(path);
    touched.paths = new Set([...[...atLoad.paths].filter(isData), ...now.paths]);
    touched.refused = new Set([...atLoad.refused, ...now.refused]);
    Object.assign(touched, { folders: now.folders, accepted: now.accepted, spawned: now.spawned });
    const modules = addRequired(new Set([file, ...this.sharedFiles()]));
    const complete = reach.followImports(modules, channel.plan.root);
    this.lastKey = key;
    return reach.send(channel, file, touched, { modules, messages: [message], complete });
  }

  /** What `--require` loaded, and the files with hooks around every test. */
  sharedFiles() {
    if (!this.shared) {
      const ofTests = addRequired(new Set(this.testFiles));
      reach.followImports(ofTests, this.channel.plan.root);
      const loaded = [...Object.keys(require.cache), ...this.atLoad.paths];
      const { _beforeAll, _beforeEach } = this.runner.suite;
      const withHooks = [..._beforeAll, ..._beforeEach].map((hook) => hook.file).filter(Boolean);
      this.shared = [...loaded.filter((file) => !ofTests.has(file)), ...withHooks];
    }
    return this.shared;
  }
}

module.exports = { start };
