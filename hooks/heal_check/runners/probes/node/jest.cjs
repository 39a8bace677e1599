// The Jest probe. It wraps the test runner and the sequencer in the resolved config, so reporters
// and console output stay the user's.
"use strict";
const Module = require("node:module");
const { Channel } = require("./channel.cjs");
const failure = require("./failure.cjs");
const reach = require("./reach.cjs");
const selection = require("./selection.cjs");
const watcher = require("./watcher.cjs");

const shared = () => JSON.parse(process.env.HEAL_PROBE_JEST);
let worker = "";

function start(channel) {
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (request !== "jest-config" || typeof loaded.readConfigs !== "function") return loaded;
    const readConfigs = async (...args) => adapt(await loaded.readConfigs(...args), channel);
    return new Proxy({}, { get: (_, key) => (key === "readConfigs" ? readConfigs : loaded[key]) });
  };
  // Jest copies `fs` as it loads, so it must be watched before that.
  watcher.watch(channel);
}

function canProbe({ globalConfig, configs }) {
  const { watch, watchAll, listTests } = globalConfig;
  if (watch || watchAll || listTests || process.argv.includes("--showConfig")) return false;
  const runner = configs[0].testRunner;
  return /jest-circus/.test(runner) && configs.every((config) => config.testRunner === runner);
}

function adapt(result, channel) {
  if (!canProbe(result)) return result;
  const { globalConfig, configs } = result;
  const filtered = Boolean(globalConfig.testNamePattern) && !globalConfig.passWithNoTests;
  channel.hello("jest", process.argv.slice(2), { filtered });
  channel.takeLane();
  process.env.HEAL_PROBE_WORKERS = "jest.cjs";
  process.env.HEAL_PROBE_JEST = JSON.stringify({
    address: channel.share(),
    runner: configs[0].testRunner,
    sequencer: globalConfig.testSequencer,
  });
  const ours = { testSequencer: require.resolve("./jest-sequencer.cjs") };
  const files = selection.plannedFiles(channel);
  if (files.length) {
    const byPath = { runTestsByPath: true, nonFlagArgs: files, onlyChanged: false };
    Object.assign(ours, byPath, { passWithNoTests: true });
  }
  if (channel.plan.tests.length > 1) Object.assign(ours, { maxWorkers: 1, randomize: false });
  return {
    ...result,
    globalConfig: Object.freeze({ ...globalConfig, ...ours }),
    configs: configs.map((config) => Object.freeze({ ...config, testRunner: __filename })),
  };
}

/** Before Jest builds any test environment, so that setup files see this worker's database too. */
function startWorker() {
  if (!process.env.JEST_WORKER_ID || !/\/jest-worker\//.test(process.argv[1] ?? "")) return;
  worker = `jest${process.env.JEST_WORKER_ID}`;
  const channel = connect();
  watcher.watch(channel);
  if (!process.send) {
    channel.takeDatabase();
    return;
  }
  // The first message names the job. Workers that index the files start before the global setup.
  process.once("message", (message) => {
    if (!/jest-haste-map/.test(message?.[2])) channel.takeDatabase();
  });
}

function connect() {
  const channel = new Channel(shared().address);
  channel.worker = worker;
  return channel;
}

const titles = (node) => (node.parent ? [...titles(node.parent), node.name] : []);
const testsIn = (node) => (node.children ? node.children.flatMap(testsIn) : [node]);

function isSkipped(node) {
  if (node.mode === "skip" || node.mode === "todo") return true;
  return Boolean(node.parent) && isSkipped(node.parent);
}

function willRun(test, { hasFocusedTests, testNamePattern }) {
  if (isSkipped(test) || (hasFocusedTests && test.mode === undefined)) return false;
  return !testNamePattern || testNamePattern.test(titles(test).join(" "));
}

/** One file's run, followed through the events of jest-circus. */
class FileRun {
  constructor(file, globalConfig, config, environment) {
    this.channel = connect();
    this.file = file;
    this.globalConfig = globalConfig;
    this.config = config;
    this.environment = environment;
    this.held = new Map();
    this.running = new Set();
    this.unstarted = new Set();
    this.unplanned = new Set();
  }

  id(test) {
    return this.channel.id(this.file, titles(test));
  }

  onEvent(event, state) {
    if (event.name === "run_start") {
      this.choose(state);
    } else if (event.name === "hook_failure" && event.hook.type === "beforeAll") {
      for (const test of testsIn(event.describeBlock)) this.unstarted.add(this.id(test));
    } else if (event.name === "test_start" && willRun(event.test, state)) {
      this.begin(event.test);
    } else if (event.name === "test_done" && this.running.delete(event.test)) {
      this.channel.end(this.id(event.test));
    }
  }

  choose(state) {
    const { channel } = this;
    const root = state.rootDescribeBlock;
    const mayRun = channel.confirmDatabase(this.environment.global.process.env);
    const ranks = selection.ranks(
      channel,
      testsIn(root).map((test) => this.id(test)),
    );
    for (const test of testsIn(root)) {
      if (mayRun && ranks.has(this.id(test))) continue;
      test.mode = "skip";
      this.unplanned.add(this.id(test));
    }
    selection.sortTree(
      root,
      (node) => node.children,
      (test) => ranks.get(this.id(test)),
    );
    const tests = testsIn(root).filter((test) => willRun(test, state));
    const elsewhere = () =>
      selection.otherFiles(channel, this.file, this.globalConfig.testNamePattern);
    const ids = tests.map((test) => this.id(test));
    const areRows = () => selection.shareASite(tests, (test) => this.siteOf(test));
    this.held = selection.held(channel, ids, elsewhere, ids, areRows);
    // Before Jest 30, a concurrent test's function is called ahead of its turn.
    for (const test of tests) if (this.held.has(this.id(test))) test.fn = async () => {};
  }

  /** The lines of the file that led to a test's declaration. */
  siteOf(test) {
    const frames = String(test.asyncError?.stack).split("\n");
    return frames.filter((frame) => frame.includes(this.file)).join();
  }

  begin(test) {
    const id = this.id(test);
    if (this.held.has(id)) {
      // With an error on record, Jest calls neither the test nor its beforeEach hooks.
      test.errors.push(selection.savedError(this.held.get(id)));
      return;
    }
    this.running.add(test);
    this.channel.start(id);
  }

  /** Jest reads each module anew for each test file, so the watcher has seen them all. */
  sendReach(messages, complete) {
    const touched = watcher.take();
    reach.reportWritten(this.channel, touched);
    if (!messages.length) return undefined;
    const { globalSetup, transform } = this.config;
    const outside = [this.globalConfig.globalSetup, globalSetup, ...transform.map((row) => row[1])];
    const modules = new Set(outside.filter(Boolean));
    reach.followImports(modules, this.channel.plan.root);
    return reach.send(this.channel, this.file, touched, { modules, messages, complete });
  }

  reportBroken(error, reachId) {
    const fields = failure.describe(this.channel, error);
    this.channel.send("result", {
      test: this.channel.id(this.file),
      result: "error",
      broken: true,
      reach: reachId ?? this.sendReach([fields.message], false),
      ...fields,
    });
  }

  report({ testExecError, testResults }) {
    const { channel, file } = this;
    const messages = testResults.flatMap((test) => test.failureMessages.slice(0, 1));
    if (testExecError) messages.push(String(testExecError.message));
    const reachId = this.sendReach(messages, !testExecError);
    if (testExecError) this.reportBroken(testExecError, reachId);
    else if (channel.watch.has(channel.id(file)))
      channel.send("loaded", { test: channel.id(file) });
    const pattern = new RegExp(this.globalConfig.testNamePattern || "", "i");
    for (const each of testResults) {
      const test = channel.id(file, [...each.ancestorTitles, each.title]);
      const fields = { test, seconds: (each.duration ?? 0) / 1000 };
      if (each.status === "failed") {
        const broken = this.unstarted.has(test);
        Object.assign(fields, failure.describe(channel, each.failureMessages[0], file));
        channel.send("result", {
          ...fields,
          result: broken ? "error" : "failed",
          broken,
          reach: reachId,
        });
      } else if (pattern.test(each.fullName) && !this.unplanned.has(test)) {
        channel.send("result", { ...fields, result: resultOf(each, testExecError) });
      }
    }
  }
}

function resultOf({ status, failing, invocations }, fileError) {
  if (status !== "passed" || failing || fileError) return "skipped";
  return invocations > 1 ? "flaky" : "passed";
}

function runFile(globalConfig, config, environment, runtime, file, ...rest) {
  const run = new FileRun(file, globalConfig, config, environment);
  const theirs = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    run.onEvent(event, state);
    return theirs?.(event, state);
  };
  // A Jest that a test starts is not part of this run.
  delete environment.global.process.env.HEAL_PROBE_JEST;
  delete environment.global.process.env.HEAL_PROBE_WORKERS;
  const circus = require(shared().runner);
  // Not awaited, or this function would show up in the stack of each failure.
  return (circus.default ?? circus)(globalConfig, config, environment, runtime, file, ...rest).then(
    (result) => {
      run.report(result);
      return result;
    },
    (error) => {
      run.reportBroken(error);
      throw error;
    },
  );
}

module.exports = Object.assign(runFile, { connect, shared, start, startWorker });
