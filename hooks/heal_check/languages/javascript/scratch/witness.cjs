// Runs in each Node process of a scratch folder. It lists the files that the process reads, as
// proof of where the code came from. Loaders, Jest and Vite all read through these functions.
// An ignored file that is only linked is copied before the process writes to it.
"use strict";
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { dirname, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");

const list = `${__dirname}/read`;
const { openSync, writeSync, closeSync } = fs;
const seen = new Set();
const [working, scratch] = fs.readFileSync(`${__dirname}/roots`, "utf8").split("\0");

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

function copyBeforeWriting(file) {
  try {
    const link = resolve(file?.href ? fileURLToPath(file) : file);
    if (!link.startsWith(`${scratch}/`)) return;
    const original = fs.readlinkSync(link);
    if (original !== working + link.slice(scratch.length)) return;
    if (fs.realpathSync(dirname(link)) !== dirname(link)) return;
    // Another process may be doing the same, so the link is replaced in one step.
    fs.copyFileSync(original, `${link}.${process.pid}`);
    fs.renameSync(`${link}.${process.pid}`, link);
  } catch {
    // It is no link, or the call itself will say what is wrong.
  }
}

function onOpen(file, flags) {
  const { O_WRONLY, O_RDWR } = fs.constants;
  const byNumber = typeof flags === "number" && flags & (O_WRONLY | O_RDWR);
  const byLetter = typeof flags === "string" && /[wa+]/.test(flags);
  if (byNumber || byLetter) copyBeforeWriting(file);
  note(file);
}

/** Has `look` see the arguments of each form of a function: blocking, callback and promise. */
function watch(name, look) {
  for (const [owner, key] of [
    [fs, `${name}Sync`],
    [fs, name],
    [fs.promises, name],
  ]) {
    const original = owner[key];
    owner[key] = function (...args) {
      look(...args);
      return original.apply(this, args);
    };
  }
}

watch("readFile", note);
watch("open", onOpen);
for (const name of ["writeFile", "appendFile", "truncate"]) watch(name, copyBeforeWriting);
watch("copyFile", (source, target) => copyBeforeWriting(target));
syncBuiltinESMExports();
