// The part of the Vitest probe that reports results, from the main process.
"use strict";
const failure = require("./failure.cjs");
const reach = require("./reach.cjs");
const selection = require("./selection.cjs");
const { Touched } = require("./watcher.cjs");

function attach(vitest, channel, { args, setup, major }) {
  if (!Array.isArray(vitest?.reporters) || !Array.isArray(vitest.projects)) return;
  if (vitest.config.watch) return;
  const inNode = vitest.projects.filter((project) => !project.config.browser?.enabled);
  const pattern = vitest.config.testNamePattern;
  const filtered = Boolean(pattern) && !vitest.config.passWithNoTests;
  channel.hello("vitest", args, { filtered, holds: inNode.length === vitest.projects.length });
  for (const { config } of inNode) {
    config.setupFiles.unshift(setup);
    // A test's location shows which tests are rows of one table.
    if (channel.watch.size) config.includeTaskLocation = true;
  }
  const reported = new Set();
  const reportFile = (file) => {
    if (!file || reported.has(file.id)) return;
    reported.add(file.id);
    if (file.result?.errors?.length && !file.tasks.length) sendReachOfBroken(channel, file);
    report({ channel, file: file.filepath, pattern }, file, []);
  };
  const finish = (_, errors = []) => {
    if (errors.length) channel.send("fault", failure.describe(channel, errors[0]));
    vitest.state.getFiles().forEach(reportFile);
  };
  const lastEvent = major >= 3 ? "onTestRunEnd" : "onFinished";
  vitest.reporters.unshift({
    onTestModuleEnd: (module) => reportFile(module.task),
    [lastEvent]: finish,
  });
}

/** A file that does not load runs no hook, so its worker has sent nothing. */
function sendReachOfBroken(channel, { filepath, result }) {
  const modules = new Set([filepath]);
  reach.followImports(modules, channel.plan.root);
  const messages = result.errors.map((error) => String(error.message));
  reach.send(channel, filepath, new Touched(), { modules, messages, complete: false });
}

function report(run, task, names) {
  const { channel, file, pattern } = run;
  const { state, errors, duration, retryCount } = task.result ?? {};
  const test = channel.id(file, names);
  const seconds = duration / 1000;
  const failed = () => ({
    reach: reach.idOf(channel, file),
    ...failure.describe(channel, errors?.[0], file),
  });
  if (task.tasks) {
    // A failed beforeAll marks its tests as skipped, so the failure is the suite's own.
    if (errors?.length) {
      channel.send("result", { test, result: "error", broken: true, ...failed() });
    } else if (channel.watch.has(test) && (state === "pass" || state === "fail")) {
      channel.send("loaded", { test });
    }
    for (const child of task.tasks) report(run, child, [...names, child.name]);
  } else if (state === "fail") {
    channel.send("result", { test, result: "failed", seconds, ...failed() });
  } else if (state === "pass" && !task.fails) {
    channel.send("result", { test, result: retryCount ? "flaky" : "passed", seconds });
  } else if (matches(names, pattern) && selection.ranks(channel, [test]).has(test)) {
    channel.send("result", { test, result: "skipped" });
  }
}

function matches(names, pattern) {
  return !pattern || [" ", " > "].some((joint) => names.join(joint).match(pattern));
}

module.exports = { attach };
