// The Vitest probe. A generated config loads the user's and adds a global setup, which attaches to
// the running Vitest. Passing --reporter would discard the user's reporters.
"use strict";
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const selection = require("./selection.cjs");
const { attach } = require("./vitest-reporter.cjs");

const EXTENSIONS = ["ts", "mts", "cts", "js", "mjs", "cjs"];
const CONFIGS = ["vitest", "vite"].flatMap((name) =>
  EXTENSIONS.map((end) => `${name}.config.${end}`),
);
const NOT_PROBED =
  /^(?:list|init|bench|watch|dev|-h|--help|-v|--version|--no-config|--configLoader.*)$/;

/** Remove an option from the arguments, and return its value. */
function takeOption(args, long, short) {
  const index = args.findIndex((arg) => [long, short].includes(arg.split("=")[0]));
  if (index < 0) return undefined;
  const equals = args[index].indexOf("=");
  if (equals < 0) return args.splice(index, 2)[1];
  return args.splice(index, 1)[0].slice(equals + 1);
}

function findConfig(folder, upward) {
  const found = CONFIGS.map((name) => path.join(folder, name)).find((file) => fs.existsSync(file));
  if (found) return found;
  const parent = path.dirname(folder);
  return upward && parent !== folder ? findConfig(parent, upward) : null;
}

function writeModule(channel, name, source) {
  const file = `${channel.folder}/vitest-${channel.session}.${name}.mjs`;
  fs.writeFileSync(file, source);
  return file;
}

function writeSetup(channel) {
  const modules = `process.getBuiltinModule?.("module") ?? (await import("node:module"))`;
  const source = `
    import { afterAll, beforeAll, beforeEach } from "vitest";
    const worker = (${modules}).createRequire(${JSON.stringify(__filename)})("./vitest-worker.cjs");
    const hooks = { afterAll, beforeAll, beforeEach };
    worker.attach(${JSON.stringify(channel.share())}, hooks, globalThis, process.env);`;
  return writeModule(channel, "setup", source);
}

function writeConfig(channel, theirs, script) {
  const vite = path.dirname(createRequire(script).resolve("vite/package.json"));
  const viteUrl = pathToFileURL(`${vite}/dist/node/index.js`).href;
  const calls = `export default (project) => globalThis[Symbol.for("heal-check")](project);`;
  const source = `
    export default async (env) => {
      const file = ${JSON.stringify(theirs)};
      const viteUrl = ${JSON.stringify(viteUrl)};
      const vite = await import(viteUrl);
      const config = (file && (await vite.loadConfigFromFile(env, file))?.config) || {};
      const ours = ${JSON.stringify(writeModule(channel, "global", calls))};
      const globalSetup = [ours].concat(config.test?.globalSetup ?? []);
      return { ...config, test: { ...config.test, globalSetup } };
    };`;
  return writeModule(channel, "config", source);
}

/** The sequencer hears of every file that will run. Before Vitest 3, only it is given Vitest. */
function onGlobalSetup(project, channel, attachOnce) {
  const vitest = project.vitest ?? project.ctx;
  if (vitest) attachOnce(vitest);
  const { prototype } = (vitest ?? project).config.sequence.sequencer;
  const sort = prototype.sort;
  const pathOf = (specification) => specification.moduleId ?? specification[1];
  const files = new Set();
  prototype.sort = async function (specifications) {
    attachOnce(this.ctx);
    const sorted = selection.inPlannedOrder(channel, await sort.call(this, specifications), pathOf);
    for (const specification of sorted) files.add(pathOf(specification));
    channel.keep("files", [...files]);
    return sorted;
  };
}

function start(channel, script) {
  const given = process.argv.slice(2);
  if (given.some((arg) => NOT_PROBED.test(arg))) return;
  const args = [...given];
  const major = parseInt(require(path.join(path.dirname(script), "package.json")).version, 10);
  const root = path.resolve(takeOption([...args], "--root", "-r") ?? ".");
  const named = takeOption(args, "--config", "-c");
  const theirs = named ? path.resolve(root, named) : findConfig(root, major < 5);
  if (major < 1 || (named && !fs.existsSync(theirs))) return;
  channel.takeLane();
  const options = { args: given, setup: writeSetup(channel), major };
  let isAttached = false;
  const attachOnce = (vitest) => {
    if (!isAttached) attach(vitest, channel, options);
    isAttached = true;
  };
  globalThis[Symbol.for("heal-check")] = (project) => {
    globalThis[Symbol.for("heal-check")] = () => {}; // Each project that extends the config calls.
    onGlobalSetup(project, channel, attachOnce);
  };
  const ours = ["--config", writeConfig(channel, theirs, script)];
  const files = selection.plannedFiles(channel);
  if (files.length) ours.unshift(...files, "--passWithNoTests");
  if (channel.plan.tests.length > 1) ours.push("--no-file-parallelism");
  args.splice(args.includes("--") ? args.indexOf("--") : args.length, 0, ...ours);
  process.argv.splice(2, Infinity, ...args);
  delete process.env.HEAL_PROBE;
}

module.exports = { start };
