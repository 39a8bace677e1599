// The part of the Vitest probe that runs beside the tests.
// It writes synchronously, so even a test in a busy loop is named.
"use strict";
const { fileURLToPath } = require("node:url");
const { Channel } = require("./channel.cjs");
const reach = require("./reach.cjs");
const selection = require("./selection.cjs");
const watcher = require("./watcher.cjs");

/** In Vitest 1, the tasks at the top of a file lie in a suite with no name. */
function titles(task) {
  if (!task || task.filepath || (task.tasks && !task.suite && !task.name)) return [];
  return [...titles(task.suite), task.name];
}

const tasksIn = (task) => [task, ...(task.tasks ?? []).flatMap(tasksIn)];
const testsIn = (task) => (task.tasks ? task.tasks.flatMap(testsIn) : [task]);

function willRun(task) {
  return task.mode !== "skip" && task.mode !== "todo" && (!task.suite || willRun(task.suite));
}

/** The files of all that the worker has evaluated. Vitest 4 keeps them elsewhere than before. */
function loadedFiles({ evaluatedModules, moduleCache }) {
  const ids = [...(evaluatedModules?.idToModuleMap ?? moduleCache ?? new Map()).keys()];
  const paths = ids.map((id) => (id.startsWith("file:") ? fileURLToPath(id) : id));
  return paths.map((path) => path.replace(/^mock:|^\/@fs|\?.*/g, ""));
}

class FileRun {
  constructor(address, state, env) {
    this.channel = new Channel(address);
    this.channel.worker = `vitest${env.VITEST_POOL_ID}`;
    this.channel.takeDatabase(env);
    this.state = state;
    this.env = env;
    watcher.watch(this.channel);
    watcher.take();
  }

  id(task) {
    return this.channel.id(this.file.filepath, titles(task));
  }

  choose() {
    const { channel, state } = this;
    this.file = state.current.file ?? state.current;
    const mayRun = channel.confirmDatabase(this.env);
    const ranks = selection.ranks(
      channel,
      testsIn(this.file).map((test) => this.id(test)),
    );
    for (const test of testsIn(this.file)) {
      if (!mayRun || !ranks.has(this.id(test))) test.mode = "skip";
    }
    if (channel.plan.tests.length) this.order(ranks);
    const tests = testsIn(this.file).filter(willRun);
    const ids = tests.map((test) => this.id(test));
    const areRows = () => selection.shareASite(tests, (test) => JSON.stringify(test.location));
    const pattern = state.config.testNamePattern;
    const elsewhere = () =>
      selection.otherFiles(channel, this.file.filepath, pattern?.source ?? pattern);
    this.held = selection.held(channel, ids, elsewhere, ids, areRows);
  }

  order(ranks) {
    selection.sortTree(
      this.file,
      (task) => task.tasks,
      (test) => ranks.get(this.id(test)),
    );
    this.state.config.sequence.shuffle = false;
    for (const suite of tasksIn(this.file).filter((task) => task.tasks)) {
      suite.shuffle = false;
      // Or its beforeAll hooks would still run.
      if (suite !== this.file && !testsIn(suite).some(willRun)) suite.mode = "skip";
    }
  }

  begin(task, onTestFinished) {
    const test = this.id(task);
    this.endLast();
    if (this.held.has(test)) throw selection.savedError(this.held.get(test));
    this.channel.start(test);
    // Before Vitest 1.3 there is no such hook, so a test ends when the next begins.
    if (onTestFinished) onTestFinished(() => this.channel.end(test));
    else this.last = test;
  }

  endLast() {
    if (this.last) this.channel.end(this.last);
    this.last = undefined;
  }

  finish() {
    const { channel, file } = this;
    this.endLast();
    const touched = watcher.take();
    reach.reportWritten(channel, touched);
    const errors = tasksIn(file).flatMap((task) => task.result?.errors ?? []);
    if (!errors.length) return;
    const loaded = loadedFiles(this.state);
    // Node itself loads built code, and so its imports are not in Vitest's list.
    const built = new Set(loaded.filter((path) => /\.[cm]?js$/.test(path)));
    reach.followImports(built, channel.plan.root);
    const messages = errors.map((error) => String(error.message));
    const options = { modules: [...loaded, ...built], messages, complete: loaded.length > 0 };
    reach.send(channel, file.filepath, touched, options);
  }
}

function attach(address, hooks, globals, env) {
  const run = new FileRun(address, globals.__vitest_worker__, env);
  hooks.beforeAll(() => run.choose());
  hooks.beforeEach(({ task, onTestFinished }) => run.begin(task, onTestFinished));
  hooks.afterAll(() => run.finish());
}

module.exports = { attach };
