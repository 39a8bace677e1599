// The Mocha probe. It listens to the runner's events, so reporters and console output stay the user's.
"use strict";
const { EventEmitter } = require("node:events");

function start(channel) {
  // Mocha's runner is an EventEmitter, whichever module format this version of Mocha is written in.
  const emit = EventEmitter.prototype.emit;
  EventEmitter.prototype.emit = function (name, ...args) {
    if (name === "start" && typeof this.suite?.eachTest === "function") {
      EventEmitter.prototype.emit = emit;
      attach(this, channel);
    }
    return emit.call(this, name, ...args);
  };
}

function attach(runner, channel) {
  const id = (node) => channel.id(node.file, node.titlePath());
  const tests = [];
  runner.suite.eachTest((test) => test.file && runner._grep.test(test.fullTitle()) !== Boolean(runner._invert) && tests.push(test));
  if (runner.isParallelMode?.()) return;
  channel.hello("mocha", process.argv.slice(2), { filtered: String(runner._grep) !== "/.*/" });
  delete process.env.HEAL_PROBE;
  const stop = channel.confirmDatabase("", process.env);
  const dropped = channel.dropped(stop ? [] : tests.filter((test) => !test.isPending()).map(id), tests.length === 1);
  for (const test of tests) if (stop || dropped.has(id(test))) test.pending = true;
  const send = (test, result, fields) => channel.send("result", { test: id(test), result, seconds: (test.duration ?? 0) / 1000, ...fields });
  runner.on("test", (test) => channel.send("start", { test: id(test) }));
  runner.on("pass", (test) => send(test, test.currentRetry() ? "flaky" : "passed"));
  runner.on("pending", (test) => send(test, "skipped"));
  runner.on("fail", (test, error) => {
    if (test.type === "test" && test.file) return send(test, "failed", channel.failure(error));
    if (test.ctx?.currentTest) channel.send("end", { test: id(test.ctx.currentTest) });
    return channel.send("fault", channel.failure(error));
  });
}

module.exports = { start };
