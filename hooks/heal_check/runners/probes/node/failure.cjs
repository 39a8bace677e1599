// Describes where a test failed.
"use strict";
const { readFileSync } = require("node:fs");
const path = require("node:path");

const FRAME = /^\s+at (?:async )?(?:.*\()?(?:file:\/\/)?([^\s(][^\n]*?):(\d+):\d+\)?$/gm;
const TEST_START = /^\s*(?:await )?(?:t\.)?(?:[fx]?it|test|specify)\s*[.(]|^[\s\]`)]*\)\(\s*["'`]/;

function projectFrames(stack, root) {
  const frames = [];
  for (const [, name, line] of stack.matchAll(FRAME)) {
    const file = path.resolve(name.replaceAll("%20", " "));
    const isBuiltIn = name.startsWith("node:") || file.startsWith(__dirname);
    if (!isBuiltIn && file.startsWith(`${root}/`) && !file.includes("/node_modules/")) {
      frames.push({ file, line: Number(line) });
    }
  }
  return frames;
}

/** How many lines below the start of its test a line is. */
function position({ file, line }) {
  try {
    const above = readFileSync(file, "utf8").split("\n").slice(0, line).reverse();
    const distance = above.findIndex((text) => TEST_START.test(text));
    return distance < 0 ? [] : [distance];
  } catch {
    return [];
  }
}

/** The fields of a result that describe an error, given as an object or as its stack. */
function describe(channel, error, testFile) {
  const { root } = channel.plan;
  const stack = String(error?.stack || error?.message || error).replace(/\x1b\[[\d;]*m/g, "");
  const heading = stack.split(/\n\s+at /)[0].replace(/^\s*● .*\n/, "");
  const message = heading.replace(/\n\s*\n/g, "\n").trim();
  const fields = {
    error: error?.name || /^\w*(?:Error|Exception)\b/.exec(message)?.[0] || "Error",
    message: message.slice(0, 1000),
  };
  const frames = projectFrames(stack, root);
  if (frames.length) {
    const [deepest] = frames;
    fields.where = [deepest.file, deepest.line];
    fields.frame = `${path.relative(root, deepest.file)}:${deepest.line}`;
  }
  const own = frames.findLast((frame) => frame.file === testFile);
  if (own) fields.position = position(own);
  return fields;
}

module.exports = { describe };
