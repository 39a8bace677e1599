// The Vitest probe. A generated config loads the user's and adds a global setup, which attaches to the running Vitest.
// Passing --reporter would discard the user's reporters.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const { createRequire } = require("node:module");
const { pathToFileURL } = require("node:url");

const EXTENSIONS = ["ts", "mts", "cts", "js", "mjs", "cjs"];
const CONFIGS = ["vitest", "vite"].flatMap((name) => EXTENSIONS.map((extension) => `${name}.config.${extension}`));

/** Remove an option from the arguments and return its value. */
function takeOption(args, long, short) {
  const index = args.findIndex((arg) => [long, short].includes(arg.split("=")[0]));
  if (index < 0) return undefined;
  const joined = args[index].indexOf("=");
  return joined < 0 ? args.splice(index, 2)[1] : args.splice(index, 1)[0].slice(joined + 1);
}

function findConfig(folder, upward) {
  const found = CONFIGS.map((name) => path.join(folder, name)).find((file) => fs.existsSync(file));
  return found ?? (upward && path.dirname(folder) !== folder ? findConfig(path.dirname(folder), upward) : null);
}

function start(channel, program) {
  const given = process.argv.slice(2);
  const args = [...given];
  if (given.some((arg) => /^(?:list|init|bench|watch|dev|-h|--help|-v|--version|--no-config|--configLoader.*)$/.test(arg))) return;
  const major = parseInt(require(path.join(path.dirname(program), "package.json")).version, 10);
  const root = path.resolve(takeOption([...args], "--root", "-r") ?? ".");
  const named = takeOption(args, "--config", "-c");
  const theirs = named ? path.resolve(root, named) : findConfig(root, major < 5);
  if (major < 2 || (named && !fs.existsSync(theirs))) return;
  const vite = path.join(path.dirname(createRequire(program).resolve("vite/package.json")), "dist/node/index.js");
  const base = `${channel.folder}/vitest-${channel.session}`;
  const requireProbe = `process.getBuiltinModule?.("module") ?? (await import("node:module"))`;
  const probe = `(${requireProbe}).createRequire(${JSON.stringify(__filename)})`;
  const write = (name, content) => (fs.writeFileSync(`${base}.${name}.mjs`, content), `${base}.${name}.mjs`);
  const narrow = args.some((arg) => /^(?:-t|--testNamePattern|(?!run$)[^-])/.test(arg));
  channel.takeLane();
  const setup = write(
    "setup",
    `import { beforeEach } from "vitest";
     ${probe}("./vitest-worker.cjs").attach(${JSON.stringify(channel.share())}, ${narrow}, beforeEach, process.env);`,
  );
  const attach = write("global", `export default (project) => globalThis[Symbol.for("heal-check")](project);`);
  const config = write(
    "config",
    `export default async (env) => {
       const [file, vite] = ${JSON.stringify([theirs, pathToFileURL(vite).href])};
       const config = (file && (await (await import(vite)).loadConfigFromFile(env, file))?.config) || {};
       const globalSetup = [${JSON.stringify(attach)}].concat(config.test?.globalSetup ?? []);
       return { ...config, test: { ...config.test, globalSetup } };
     };`,
  );
  let attached = false;
  globalThis[Symbol.for("heal-check")] = (project) => {
    if (!attached) attachTo(project.vitest ?? project.ctx, channel, given, setup);
    attached = true;
  };
  const only = channel.plan.only ? [`${channel.plan.root}/${channel.plan.only.split("::")[0]}`, "--passWithNoTests"] : [];
  const dashes = args.includes("--") ? args.indexOf("--") : args.length;
  args.splice(dashes, 0, ...only, "--config", config);
  process.argv.splice(2, Infinity, ...args);
  delete process.env.HEAL_PROBE;
}

function attachTo(vitest, channel, args, setup) {
  if (!Array.isArray(vitest?.reporters) || !Array.isArray(vitest.projects) || vitest.config.watch) return;
  const inBrowser = (project) => project.config.browser?.enabled;
  const pattern = vitest.config.testNamePattern;
  const filtered = Boolean(pattern) && !vitest.config.passWithNoTests;
  channel.hello("vitest", args, { filtered, holds: !vitest.projects.some(inBrowser) });
  for (const project of vitest.projects) if (!inBrowser(project)) project.config.setupFiles.unshift(setup);
  const reported = new Set();
  const reportFile = (file) => {
    if (file && !reported.has(file.id)) report(channel, file, file, [], pattern);
    reported.add(file?.id);
  };
  const finish = (_, errors = []) => {
    if (errors.length) channel.send("fault", channel.failure(errors[0]));
    vitest.state.getFiles().forEach(reportFile);
  };
  const last = parseInt(vitest.version, 10) >= 3 ? "onTestRunEnd" : "onFinished";
  vitest.reporters.unshift({ onTestModuleEnd: (module) => reportFile(module.task), [last]: finish });
}

function report(channel, file, task, names, pattern) {
  const { state, errors, duration, retryCount } = task.result ?? {};
  const test = channel.id(file.filepath, names);
  if (task.tasks) {
    // A failed beforeAll marks its tests as skipped, so the failure is the suite's own.
    if (errors?.length) channel.send("result", { test, result: "error", broken: true, ...channel.failure(errors[0]) });
    else if (channel.watch.has(test) && (state === "pass" || state === "fail")) channel.send("loaded", { test });
    for (const child of task.tasks) report(channel, file, child, [...names, child.name], pattern);
  } else if (state === "fail") {
    channel.send("result", { test, result: "failed", seconds: duration / 1000, ...channel.failure(errors?.[0]) });
  } else if (state === "pass" && !task.fails) {
    channel.send("result", { test, result: retryCount ? "flaky" : "passed", seconds: duration / 1000 });
  } else if (!pattern || [" ", " > "].some((joint) => names.join(joint).match(pattern))) {
    channel.send("result", { test, result: "skipped" });
  }
}

module.exports = { start };
