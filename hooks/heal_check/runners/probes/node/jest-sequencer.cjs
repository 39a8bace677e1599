// Stands in for Jest's sequencer, which is the first to learn of all the files that will run.
"use strict";
const { pathToFileURL } = require("node:url");
const probe = require("./jest.cjs");
const selection = require("./selection.cjs");
const watcher = require("./watcher.cjs");

async function load(file) {
  try {
    const loaded = require(file);
    return loaded.default ?? loaded;
  } catch (error) {
    if (!/^ERR_REQUIRE_/.test(error.code)) throw error;
    return (await import(pathToFileURL(file).href)).default;
  }
}

module.exports = class Sequencer {
  constructor(options) {
    this.options = options;
  }

  async theirs() {
    this.sequencer ??= new (await load(probe.shared().sequencer))(this.options);
    return this.sequencer;
  }

  async shard(tests, options) {
    return (await this.theirs()).shard(tests, options);
  }

  async sort(tests) {
    const channel = probe.connect();
    const usual = await (await this.theirs()).sort(tests);
    const sorted = selection.inPlannedOrder(channel, usual, (test) => test.path);
    channel.keep(
      "files",
      sorted.map((test) => test.path),
    );
    watcher.take(); // Jest has just looked at every file of the project.
    return sorted;
  }

  allFailedTests(tests) {
    return this.sequencer.allFailedTests(tests);
  }

  cacheResults(tests, results) {
    return this.sequencer.cacheResults(tests, results);
  }
};
