// The part of the Vitest probe that runs beside the tests. It writes synchronously, so even a busy loop is named.
"use strict";
const { Channel } = require("./channel.cjs");

const titles = (task) => (task && !task.filepath ? [...titles(task.suite), task.name] : []);
const testsIn = (suite) => suite.tasks.flatMap((task) => (task.tasks ? testsIn(task) : [task]));

/** `narrow` says that the command names a test or a file, rather than running everything. */
function attach(address, narrow, beforeEach, env) {
  const channel = new Channel(address);
  const worker = `vitest${env.VITEST_POOL_ID}`;
  channel.takeDatabase(worker, env);
  const id = (task) => channel.id(task.file.filepath, titles(task));
  let dropped, stop;
  beforeEach(({ task, skip, onTestFinished }) => {
    if (!dropped) {
      const tests = testsIn(task.file).filter((test) => test.mode === "run" || test === task);
      stop = channel.confirmDatabase(worker, env);
      dropped = channel.dropped(stop ? [] : tests.map(id), narrow && tests.length === 1);
    }
    if (stop || dropped.has(id(task))) skip();
    channel.send("start", { test: id(task) });
    onTestFinished(() => void channel.send("end", { test: id(task) }));
  });
}

module.exports = { attach };
