// The Playwright probe: a reporter that Playwright adds beside the user's.
// It cannot hold tests back, and what a test reaches through a browser is unknown.
"use strict";
const failure = require("./failure.cjs");

/**
 * A reporter cannot leave tests out, and a script such as `npm test` takes no selection from heal.
 * So the plan becomes options. Playwright matches the file's name and the titles, joined by spaces.
 */
function narrowing({ tests, patterns }) {
  if (!tests.length) return [];
  const names = patterns.map((pattern) => pattern.replace(/^[^:]*\//, "").replaceAll("::", " "));
  return [`--grep=(?:${names.join("|")})(?: |$)`, "--workers=1"];
}

class Reporter {
  static start(channel) {
    if (
      process.argv[2] !== "test" ||
      process.env.PW_TEST_REPORTER ||
      process.argv.includes("--list")
    )
      return;
    Reporter.channel = channel;
    Reporter.args = process.argv.slice(3);
    if (!Reporter.args.includes("--")) process.argv.push(...narrowing(channel.plan));
    process.env.PW_TEST_REPORTER = __filename;
    delete process.env.HEAL_PROBE;
  }

  constructor() {
    // Absent in a Playwright that one of the tests started.
    this.channel = Reporter.channel;
  }

  printsToStdio() {
    return false;
  }

  id(test) {
    return this.channel.id(test.location.file, test.titlePath().slice(3));
  }

  onBegin() {
    this.channel?.hello("playwright", Reporter.args, { holds: false });
    this.channel?.confirmDatabase();
  }

  onTestBegin(test, { parallelIndex }) {
    this.channel?.send("start", { test: this.id(test), w: String(parallelIndex) });
  }

  onTestEnd(test, { status, retry, duration, error }) {
    if (!this.channel) return;
    const fields = { test: this.id(test), seconds: duration / 1000 };
    if (status === "interrupted" || test.expectedStatus !== "passed" || status === "skipped") {
      this.channel.send("result", { ...fields, result: "skipped" });
    } else if (status === "passed") {
      this.channel.send("result", { ...fields, result: retry ? "flaky" : "passed" });
    } else if (retry < test.retries) {
      this.channel.send("end", fields);
    } else {
      const result = status === "timedOut" ? "timeout" : "failed";
      const described = failure.describe(this.channel, error, test.location.file);
      this.channel.send("result", { ...fields, result, ...described });
    }
  }

  onError(error) {
    this.channel?.send("fault", failure.describe(this.channel, error));
  }
}

module.exports = Reporter;
