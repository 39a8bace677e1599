// Watches what a Node process opens, looks for, connects to and starts.
"use strict";
const childProcess = require("node:child_process");
const { errorMonitor } = require("node:events");
const fs = require("node:fs");
const Module = require("node:module");
const net = require("node:net");
const path = require("node:path");
const querystring = require("node:querystring");
const { fileURLToPath } = require("node:url");

const { existsSync, realpathSync } = fs;
const READS = ["readFile", "stat", "lstat", "access", "exists", "createReadStream", "copyFile"];
const LISTS = ["readdir", "opendir"];
const WRITES = ["writeFile", "appendFile", "createWriteStream"];
const LOOPBACK = /^(?:127\.|::1$|localhost$|0\.0\.0\.0$)/;
// Transformers keep a helper process, which runs none of the project's code.
const HELPERS = /\/@?esbuild\b|\/watchman$/;
const LONGEST_PATH = 4096;

/** What one test file depended on. Paths are absolute. */
class Touched {
  paths = new Set();
  folders = new Set();
  written = new Set();
  refused = new Set();
  /** The local ports that accepted a connection. */
  accepted = new Set();
  spawned = false;
}

const state = { touched: new Touched(), listens: false, channel: undefined };

function withoutOurFrames(error) {
  if (typeof error?.stack === "string") {
    const lines = error.stack.split("\n").filter((line) => !line.includes(__filename));
    Reflect.set(error, "stack", lines.join("\n"));
  }
  return error;
}

/** Tell `note` of each call. A proxy keeps the function's own properties. */
function observe(owner, name, note) {
  if (typeof owner?.[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply(target, self, args) {
      try {
        note(args, self);
      } catch {
        // Bad arguments are for the real function to report.
      }
      try {
        return Reflect.apply(target, self, args);
      } catch (error) {
        throw withoutOurFrames(error);
      }
    },
  });
}

function add(kind, file) {
  if (typeof file === "number" || file?.fd !== undefined) return;
  const name = file.href ? fileURLToPath(file.href) : String(file);
  if (!name.includes("/node_modules/")) state.touched[kind].add(path.resolve(name));
}

function observeFiles() {
  const each = (names, note) => {
    for (const name of names) {
      observe(fs, name, note);
      observe(fs, `${name}Sync`, note);
      observe(fs.promises, name, note);
    }
  };
  each(READS, ([file]) => add("paths", file));
  each(LISTS, ([folder]) => add("folders", folder));
  each(WRITES, ([file]) => add("written", file));
  each(["rename", "copyFile"], ([, target]) => add("written", target));
  each(["open"], ([file, flags]) => {
    add(typeof flags === "string" && /[wa]/.test(flags) ? "written" : "paths", file);
  });
}

/** heal hears at once, since set-up that fails ends the process before any reach is sent. */
function addRefused(address) {
  if (!state.touched.refused.has(address)) state.channel.send("refused", { address });
  state.touched.refused.add(address);
}

function noteRefusal(error) {
  for (const { code, address, port } of error.errors ?? [error]) {
    if (code !== "ECONNREFUSED" && code !== "ENOENT") continue;
    if (!port && address) addRefused(path.resolve(address));
    else if (LOOPBACK.test(address)) addRefused(`${address}:${port}`);
  }
}

function observeSockets() {
  observe(net.Socket.prototype, "connect", (_, socket) => {
    socket.once(errorMonitor, noteRefusal);
    socket.once("connect", () => {
      if (LOOPBACK.test(socket.remoteAddress)) state.touched.accepted.add(socket.remotePort);
    });
  });
  observe(net.Server.prototype, "listen", () => {
    state.listens = true;
  });
}

function observeProcesses() {
  const note = (program) => {
    if (!HELPERS.test(program)) state.touched.spawned = true;
  };
  observe(childProcess.ChildProcess.prototype, "spawn", ([options]) => note(options.file));
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    observe(childProcess, name, ([program]) => note(program));
  }
}

function pathInUri(uri) {
  return querystring.unescape(uri.replace(/^file:(\/\/localhost)?/, "").split("?")[0]);
}

function noteDatabase(name) {
  let file = name;
  if (name?.href) file = fileURLToPath(name.href);
  // A longer buffer is a whole database.
  if (ArrayBuffer.isView(name) && name.length < LONGEST_PATH) file = Buffer.from(name).toString();
  if (typeof file !== "string" || !file || file.includes(":memory:")) return;
  const absolute = path.resolve(file.startsWith("file:") ? pathInUri(file) : file);
  state.touched.paths.add(absolute);
  const real = existsSync(absolute) ? realpathSync(absolute) : absolute;
  const { channel } = state;
  const isOffLimits = channel.plan.off_limits?.includes(real);
  if (isOffLimits || channel.plan.audit) channel.send("opened", { path: real });
  if (isOffLimits) {
    throw new Error(`heal: ${real} is the shared database. Tests must use their copy.`);
  }
}

function observeDatabase(owner, name) {
  if (typeof owner?.[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    construct(target, args, newTarget) {
      noteDatabase(args[0]);
      return Reflect.construct(target, args, newTarget);
    },
  });
}

/** SQLite opens its files in native code, so its addons are watched as they load. */
function observeSqlite() {
  process.dlopen = new Proxy(process.dlopen, {
    apply(target, self, args) {
      const result = Reflect.apply(target, self, args);
      const [addon, file] = args;
      if (/sqlite/.test(file)) observeDatabase(addon.exports, "Database");
      return result;
    },
  });
}

/** Node's own SQLite warns as it loads that it is experimental, which only its users should see. */
function observeBuiltinSqlite() {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    const sqlite = require("node:sqlite");
    observeDatabase(sqlite, "DatabaseSync");
    observeDatabase(sqlite, "Database");
  } catch {
    // This version of Node has none.
  } finally {
    process.emitWarning = emitWarning;
  }
}

/** Begin to watch, unless this process already does. */
function watch(channel) {
  const isWatching = state.channel !== undefined;
  state.channel = channel;
  if (isWatching) return;
  observeFiles();
  observeSockets();
  observeProcesses();
  observeSqlite();
  if (channel.plan.off_limits?.length || channel.plan.audit) observeBuiltinSqlite();
  Module.syncBuiltinESMExports();
}

/** Returns what was touched since the last call, and starts afresh. */
function take() {
  const { touched } = state;
  state.touched = new Touched();
  return touched;
}

module.exports = { Touched, noteDatabase, state, take, watch };
