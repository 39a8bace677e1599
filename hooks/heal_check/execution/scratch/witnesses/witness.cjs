// Runs in each Node process of a scratch folder. It lists the files that the process reads, as
// proof of where the code came from. Loaders, Jest and Vite all read through these functions.
"use strict";
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { fileURLToPath } = require("node:url");

const list = `${__dirname}/read`;
const { openSync, writeSync, closeSync } = fs;
const seen = new Set();

function note(file) {
  try {
    const path = file?.href ? fileURLToPath(file) : file;
    if (typeof path !== "string" || !path.startsWith("/") || seen.has(path)) return;
    seen.add(path);
    // Of installed packages, only pnpm's copies of the workspace's own matter.
    if (path.includes("/node_modules/") && !path.includes("file+")) return;
    const descriptor = openSync(list, "a");
    writeSync(descriptor, `${path}\0`);
    closeSync(descriptor);
  } catch {
    // The scratch folder has gone, and this process has outlived it.
  }
}

function watch(owner, name) {
  const original = owner[name];
  owner[name] = function (file, ...rest) {
    note(file);
    return original.call(this, file, ...rest);
  };
}

for (const name of ["readFileSync", "readFile", "openSync"]) watch(fs, name);
watch(fs.promises, "readFile");
syncBuiltinESMExports();
