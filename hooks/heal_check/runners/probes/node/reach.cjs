// Works out a failing test file's reach from what it loaded and what the watcher saw.
"use strict";
const { readFileSync, readdirSync, realpathSync, statSync } = require("node:fs");
const { createRequire, isBuiltin } = require("node:module");
const path = require("node:path");
const { digest } = require("./channel.cjs");
const watcher = require("./watcher.cjs");

const ENDINGS = ["", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".jsx", "/index.js", "/index.ts"];
const SOURCE = /\.[cm]?[jt]sx?$/;
const IMPORT = /(?:\bfrom|\bimport|\b(?:import|require)\s*\()\s*["']([^"'\n]+)["']/g;
const COMPUTED_IMPORT = /\bimport\s*\(\s*[^"'\s]/;
const CONFIG = /^package\.json$|\bconfig\b|^[jt]sconfig|^\.\w+rc\b/;
const NOT_FOUND =
  /(?:find (?:module|package)|resolve (?:import|entry for package)|load url) ["']?([^"'\s]+)/;
const IMPORTER = /\bfrom ["']?([^"'\s]+?)["']?\.?(?:\s|$)/;
// Where databases and queues listen. Any other local server may be running the project's code.
const DATA_PORTS = [1433, 3306, 4566, 5432, 5672, 6379, 9200, 11211, 27017];

function attempt(action, otherwise) {
  try {
    return action();
  } catch {
    return otherwise;
  }
}

const statusOf = (file) => attempt(() => statSync(file, { throwIfNoEntry: false }));

function isTheProjects(file, root) {
  const inside = `${file.slice(root.length)}/`;
  return `${file}/`.startsWith(`${root}/`) && !/\/(?:node_modules|\.heal|\.git)\//.test(inside);
}

/** A folder, and those above it as far as the top of the repository. */
function foldersUp(folder, root) {
  if (!folder.startsWith(`${root}/`)) return [root];
  return [folder, ...foldersUp(path.dirname(folder), root)];
}

/** The files that an import may mean, whether they exist or not. */
function candidates(specifier, importer, root) {
  if (/^[./]/.test(specifier)) {
    const base = path.resolve(path.dirname(importer), specifier);
    // TypeScript imports a source by the name of its output.
    return [...ENDINGS.map((ending) => base + ending), base.replace(/js(x?)$/, "ts$1")];
  }
  const [name] = /^(?:@[^/]+\/)?[^/]+/.exec(specifier);
  for (const folder of foldersUp(path.dirname(importer), root)) {
    const home = attempt(() => realpathSync(`${folder}/node_modules/${name}`));
    if (!home) continue;
    if (!isTheProjects(home, root)) return [home];
    // A package of the workspace, whose manifest names its entry points.
    const manifest = attempt(() => JSON.parse(readFileSync(`${home}/package.json`, "utf8")), {});
    const entries = JSON.stringify([manifest.main, manifest.module, manifest.exports]);
    const named = entries.match(/[^"*]+\.[cm]?[jt]s(?=")/g) ?? ["index.js"];
    return named.map((entry) => path.join(home, entry));
  }
  return attempt(() => [createRequire(importer).resolve(specifier)], []);
}

/**
 * Add all that these files import, going by their text, since Node keeps no graph of ES modules.
 * Returns whether every import could be followed.
 */
function followImports(files, root) {
  let isWhole = true;
  for (const file of files) {
    if (!isTheProjects(file, root) || !SOURCE.test(file)) continue;
    const source = attempt(() => readFileSync(file, "utf8"), "");
    if (COMPUTED_IMPORT.test(source)) isWhole = false;
    for (const [, specifier] of source.matchAll(IMPORT)) {
      if (isBuiltin(specifier) || /^\w+:/.test(specifier)) continue;
      const places = candidates(specifier, file, root);
      if (!places.length) isWhole = false;
      for (const place of places) if (statusOf(place)?.isFile()) files.add(place);
    }
  }
  return isWhole;
}

/** Where the module would be that an error says was not found. */
function notFound(message, file, root) {
  const specifier = NOT_FOUND.exec(message)?.[1];
  if (!specifier) return [];
  const importer = IMPORTER.exec(message)?.[1];
  const importers = importer ? [file, path.resolve(importer)] : [file];
  return importers.flatMap((from) => candidates(specifier, from, root));
}

function configsAbove(file, root) {
  return foldersUp(path.dirname(file), root).flatMap((folder) => {
    const names = attempt(() => readdirSync(folder), []);
    return names.filter((name) => CONFIG.test(name)).map((name) => `${folder}/${name}`);
  });
}

function usedAServer(touched, { variables }) {
  if (watcher.state.listens) return false;
  const urls = variables.map((name) => process.env[name]).join(" ");
  const isAStore = (port) => DATA_PORTS.includes(port) || urls.includes(`:${port}`);
  return ![...touched.accepted].every(isAStore);
}

function relative(files, root) {
  const ours = [...files].filter((file) => isTheProjects(file, root));
  return [...new Set(ours.map((file) => path.relative(root, file) || "."))].sort();
}

function reportWritten(channel, touched) {
  const paths = relative(touched.written, channel.plan.root);
  if (paths.length) channel.send("wrote", { paths });
}

/** The id under which a file's reach is sent, which every process of the runner can work out. */
const idOf = (channel, file) => digest(`${channel.session}\0${channel.id(file)}`, 16);

/** Send the reach that a file's tests share. `messages` are their errors. Returns its id. */
function send(channel, file, touched, { modules = [], messages = [], complete = true } = {}) {
  const { root } = channel.plan;
  const named = [...new Set(messages)].flatMap((message) => notFound(message, file, root));
  const paths = [file, ...modules, ...touched.paths, ...configsAbove(file, root), ...named];
  const ours = [...new Set(paths)].filter((each) => isTheProjects(each, root));
  const id = idOf(channel, file);
  channel.send("reach", {
    id,
    files: relative(
      ours.filter((each) => statusOf(each)?.isFile()),
      root,
    ),
    missing: relative(
      ours.filter((each) => !statusOf(each)),
      root,
    ),
    folders: relative(touched.folders, root),
    refused: [...touched.refused].sort(),
    complete: complete && !touched.spawned && !usedAServer(touched, channel.plan),
  });
  return id;
}

module.exports = { SOURCE, followImports, idOf, isTheProjects, reportWritten, send };
