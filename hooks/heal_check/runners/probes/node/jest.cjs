// The Jest probe. It wraps the test runner in the resolved config, so reporters and console output stay the user's.
"use strict";
const Module = require("node:module");
const { Channel } = require("./channel.cjs");

function start(channel) {
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (request !== "jest-config" || typeof loaded.readConfigs !== "function") return loaded;
    const readConfigs = async (...args) => adapt(await loaded.readConfigs(...args), channel);
    return new Proxy({}, { get: (_, key) => (key === "readConfigs" ? readConfigs : loaded[key]) });
  };
}

function adapt(result, channel) {
  const { globalConfig, configs } = result;
  const runner = configs[0].testRunner;
  if (globalConfig.watch || globalConfig.watchAll || globalConfig.listTests || process.argv.includes("--showConfig")) return result;
  if (!/jest-circus/.test(runner) || configs.some((config) => config.testRunner !== runner)) return result;
  const named = Boolean(globalConfig.testNamePattern);
  channel.hello("jest", process.argv.slice(2), { filtered: named && !globalConfig.passWithNoTests });
  channel.takeLane();
  delete process.env.HEAL_PROBE;
  process.env.HEAL_PROBE_JEST = JSON.stringify({ address: channel.share(), runner });
  const only = channel.plan.only && `${channel.plan.root}/${channel.plan.only.split("::")[0]}`;
  const narrowed = { runTestsByPath: true, nonFlagArgs: [only], onlyChanged: false, passWithNoTests: true };
  return {
    ...result,
    globalConfig: only ? Object.freeze({ ...globalConfig, ...narrowed }) : globalConfig,
    configs: configs.map((config) => Object.freeze({ ...config, testRunner: __filename })),
  };
}

let worker = "";
const shared = () => JSON.parse(process.env.HEAL_PROBE_JEST);

/** Before Jest builds any test environment, so that setup files see this worker's database too. */
function startWorker() {
  if (!process.env.JEST_WORKER_ID) return;
  worker = `jest${process.env.JEST_WORKER_ID}`;
  const take = () => new Channel(shared().address).takeDatabase(worker);
  if (!process.send) return take();
  // The first message names the worker's job. Those that index the files start before the global setup has run.
  process.once("message", (message) => /jest-haste-map/.test(message?.[2]) || take());
}

const titles = (node) => (node.parent ? [...titles(node.parent), node.name] : []);
const testsIn = (block) => block.children.flatMap((child) => (child.type === "test" ? [child] : testsIn(child)));
const isSkipped = (node) => node.mode === "skip" || node.mode === "todo" || Boolean(node.parent && isSkipped(node.parent));

/** Follows one file's run through the events of jest-circus. */
function listener(channel, file, environment, globalConfig, unstarted) {
  const id = (test) => channel.id(file, titles(test));
  return (event, state) => {
    if (event.name === "run_start") {
      const stop = channel.confirmDatabase(worker, environment.global.process.env);
      const matches = (test) => !state.testNamePattern || state.testNamePattern.test(titles(test).join(" "));
      const tests = testsIn(state.rootDescribeBlock).filter((test) => !isSkipped(test) && matches(test));
      const narrow = Boolean(globalConfig.testNamePattern) || globalConfig.nonFlagArgs.length === 1;
      const dropped = channel.dropped(stop ? [] : tests.map(id), narrow && tests.length === 1);
      for (const test of tests) if (stop || dropped.has(id(test))) test.mode = "skip";
    } else if (event.name === "hook_failure" && event.hook.type === "beforeAll") {
      for (const test of testsIn(event.describeBlock)) unstarted.add(id(test));
    } else if (event.name === "test_start") {
      channel.send("start", { test: id(event.test) });
    } else if (["test_done", "test_skip", "test_todo"].includes(event.name)) {
      channel.send("end", { test: id(event.test) });
    }
  };
}

function report(channel, file, result, globalConfig, unstarted) {
  const pattern = new RegExp(globalConfig.testNamePattern || "", "i");
  if (result.testExecError) {
    channel.send("result", { test: channel.id(file), result: "error", broken: true, ...channel.failure(result.testExecError) });
  } else if (channel.watch.has(channel.id(file))) {
    channel.send("loaded", { test: channel.id(file) });
  }
  for (const { ancestorTitles, title, fullName, status, failureMessages, duration, invocations, failing } of result.testResults) {
    const fields = { test: channel.id(file, [...ancestorTitles, title]), seconds: (duration ?? 0) / 1000 };
    if (status === "failed") {
      const broken = unstarted.has(fields.test);
      channel.send("result", { ...fields, result: broken ? "error" : "failed", broken, ...channel.failure(failureMessages[0]) });
    } else if (pattern.test(fullName)) {
      const passed = status === "passed" && !failing && !result.testExecError;
      channel.send("result", { ...fields, result: !passed ? "skipped" : invocations > 1 ? "flaky" : "passed" });
    }
  }
}

function runFile(globalConfig, config, environment, runtime, file, ...rest) {
  const { address, runner } = shared();
  const channel = new Channel(address);
  const unstarted = new Set();
  const listen = listener(channel, file, environment, globalConfig, unstarted);
  const theirs = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    listen(event, state);
    return theirs?.(event, state);
  };
  delete environment.global.process.env.HEAL_PROBE_JEST; // A Jest that a test starts is not part of this run.
  const run = require(runner);
  // Not awaited, or this function would show up in the stack of each failure.
  return (run.default ?? run)(globalConfig, config, environment, runtime, file, ...rest).then(
    (result) => {
      report(channel, file, result, globalConfig, unstarted);
      return result;
    },
    (error) => {
      channel.send("result", { test: channel.id(file), result: "error", broken: true, ...channel.failure(error) });
      throw error;
    },
  );
}

module.exports = Object.assign(runFile, { start, startWorker });
