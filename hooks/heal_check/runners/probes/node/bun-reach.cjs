// Sends the reach of each of Bun's failing test files, going by the text of their imports.
// Bun's own ways to read files and start programs cannot be watched.
"use strict";
const { existsSync, readFileSync } = require("node:fs");
const { basename, dirname, resolve } = require("node:path");
const { Channel } = require("./channel.cjs");
const reach = require("./reach.cjs");
const { Touched } = require("./watcher.cjs");

const UNSEEN =
  /\bBun\.|\bfetch\(|["'](?:node:)?(?:bun|bun:sqlite|child_process|fs|fs\/promises)["']/;

const [address, ...files] = process.argv.slice(2);
const channel = new Channel(address);
const { root } = channel.plan;

function preloads() {
  try {
    const list = /^\s*preload\s*=\s*(\[[^\]]*\]|.*)/gm;
    const settings = (readFileSync("bunfig.toml", "utf8").match(list) ?? []).join(" ");
    return [...settings.matchAll(/["']([^"']+)["']/g)].map(([, name]) => resolve(name));
  } catch {
    return [];
  }
}

for (const file of files) {
  const modules = new Set([file, ...preloads()]);
  const isFollowed = reach.followImports(modules, root);
  const isOurs = (module) => reach.isTheProjects(module, root) && existsSync(module);
  const mayDoMore = (module) => UNSEEN.test(readFileSync(module, "utf8"));
  const complete = isFollowed && ![...modules].filter(isOurs).some(mayDoMore);
  modules.add(resolve("bunfig.toml")).add(`${dirname(file)}/__snapshots__/${basename(file)}.snap`);
  reach.send(channel, file, new Touched(), { modules, complete });
}
