// Preloaded into `bun test` when tests may have to be held back or left out.
// Bun tells no hook which test is running, so this follows the declarations.
"use strict";
const { format } = require("node:util");
const bunTest = require("bun:test");
const { Channel } = require("./channel.cjs");
const selection = require("./selection.cjs");

const channel = new Channel(process.env.HEAL_PROBE_BUN);
const pattern = process.env.HEAL_PROBE_BUN_PATTERN;
delete process.env.HEAL_PROBE_BUN;
delete process.env.HEAL_PROBE_BUN_PATTERN;

const isOurs = (file) => {
  const prefix = `${channel.id(file)}::`;
  return (
    channel.plan.tests.length > 0 || channel.plan.watch.some((test) => test.startsWith(prefix))
  );
};
const declared = new Map();
let suites = [];

/** The title of one row of an `each` table. */
function expanded(title, row) {
  const values = [...row];
  const field = (_, path) => path.split(".").reduce((value, key) => value?.[key], row[0]);
  const value = (mark) =>
    mark === "%p" ? JSON.stringify(values.shift()) : format(mark, values.shift());
  return title.replace(/\$([\w.]*\w)/g, field).replace(/%[psdifjo]/g, value);
}

/** Bun hands a function a `done` callback if it has a parameter to spare. */
function withLengthOf(body, wrapper) {
  return Object.defineProperty(wrapper, "length", { value: body.length });
}

function suiteBody(title, body, isTable) {
  const above = suites;
  return withLengthOf(body, (...row) => {
    const before = suites;
    suites = [...above, isTable ? expanded(title, row) : title];
    const result = body(...row);
    const restore = () => {
      suites = before;
    };
    if (result instanceof Promise) return result.finally(restore);
    restore();
    return result;
  });
}

function testBody(title, body, isTable) {
  const file = Bun.main;
  const above = suites;
  if (!declared.has(file)) declared.set(file, []);
  if (!pattern || new RegExp(pattern).test([...above, title].join(" "))) {
    declared.get(file).push(channel.id(file, [...above, title]));
  }
  return withLengthOf(body, (...args) => {
    const test = channel.id(file, [...above, isTable ? expanded(title, args) : title]);
    if (!selection.ranks(channel, [test]).has(test)) {
      const done = args.findLast((arg) => typeof arg === "function");
      return done?.();
    }
    const tests = [...new Set([...declared.get(file), test])];
    const elsewhere = () => selection.otherFiles(channel, file, pattern);
    const error = selection.held(channel, tests, elsewhere, [test]).get(test);
    if (error) throw selection.savedError(error);
    return body(...args);
  });
}

/** Follow a declaring function through its chains, such as `it.skipIf(x).each(rows)`. */
function follow(declare, wrapBody, isTable = false, owner = undefined) {
  return new Proxy(function () {}, {
    apply(_, __, args) {
      const index = args.findIndex((arg, place) => place > 0 && typeof arg === "function");
      if (index > 0 && isOurs(Bun.main)) {
        const title = typeof args[0] === "function" ? args[0].name : String(args[0]);
        args[index] = wrapBody(title, args[index], isTable);
      }
      const result = Reflect.apply(declare, owner, args);
      return typeof result === "function" ? follow(result, wrapBody, isTable) : result;
    },
    get(_, key) {
      const member = declare[key];
      if (typeof member !== "function") return member;
      // A test that is meant to fail would pass by being held back.
      if (key === "failing") return follow(member, (title, body) => body, isTable, declare);
      return follow(member, wrapBody, isTable || key === "each", declare);
    },
  });
}

const followed = {
  ...bunTest,
  describe: follow(bunTest.describe, suiteBody),
  it: follow(bunTest.it, testBody),
  test: follow(bunTest.test, testBody),
};
bunTest.mock.module("bun:test", () => followed);
