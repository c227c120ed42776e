// The global fs. The host answers at once, so each method is written once, in `sync`,
// and offered both with a promise and under its name with Sync at the end.

function write(method, path, data, given, usualFlag) {
  const options = optionsOf(method, given, ["encoding", "flag", "mode", "flush"]);
  onPaths("writeFile", "open", [path], contentOf(data, options), flagsOf(options.flag || usualFlag), modeOf(options.mode ?? 0o666));
}

// gather joins the chunks of an iterable, which writeFile and appendFile take in place of data.
async function gather(chunks, options) {
  const encoding = encodingOf(typeof options === "string" ? { encoding: options } : options ?? {});
  const parts = [];
  for await (const chunk of chunks) parts.push(Buffer.from(ArrayBuffer.isView(chunk) ? bytesOf(chunk) : chunk, encoding));
  return Buffer.concat(parts);
}

const isChunks = (data) => typeof data === "object" && !ArrayBuffer.isView(data) && Boolean(data?.[Symbol.iterator] ?? data?.[Symbol.asyncIterator]);

// mkdirAll returns the first directory that it made, if any.
function mkdirAll(path, mode, isParent = false) {
  try {
    onPaths("mkdir", "mkdir", [path], mode);
    return path;
  } catch (error) {
    if (error.code === "EEXIST") {
      if (isParent ? statIfAny(path)?.isDirectory() : new Stats(onPaths("stat", "mkdir", [path])).isDirectory()) return undefined;
      throw isParent ? systemError("ENOTDIR", "mkdir", [path]) : error;
    }
    if (error.code !== "ENOENT" || path === "" || parentPath(path) === path) throw error;
  }
  const first = mkdirAll(parentPath(path), mode, true);
  if (!statIfAny(path)) onPaths("mkdir", "mkdir", [path], mode); // "new/." is there as soon as its parent is.
  return first ?? path;
}

function statWithOptions(how, path, given) {
  const options = optionsOf(how, typeof given === "number" ? undefined : given, ["bigint"]); // paths.map(fs.stat) passes an index.
  return statOf(how, path, options.bigint);
}

function statSync(how, path, { throwIfNoEntry, ...options } = {}) {
  return unless(throwIfNoEntry === false ? ["ENOENT", "ENOTDIR"] : [], () => statWithOptions(how, path, options));
}

const sync = {
  readFile(path, given) {
    const options = optionsOf("readFile", given, ["encoding", "flag"]);
    const encoding = encodingOf(options);
    const flags = flagsOf(options.flag || "r");
    // Decoding UTF-8 in the host keeps a second copy out of the script's heap.
    if (encoding === "utf8") return onPaths("readText", "open", [path], flags);
    const content = new Buffer(onPaths("readFile", "open", [path], flags));
    return encoding ? content.toString(encoding) : content;
  },
  writeFile(path, data, options) { write("writeFile", path, data, options, "w"); },
  appendFile(path, data, options) { write("appendFile", path, data, options, "a"); },
  truncate(path, length = 0) {
    onPaths("truncate", "open", [path], Math.max(0, integerOf("len", length, Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER)));
  },

  readdir(path, given) {
    const options = optionsOf("readdir", given, ["encoding", "withFileTypes", "recursive"]);
    if (options.recursive) return listTree(path, options, "scandir");
    const entries = listDirectory(path, options, "scandir");
    return options.withFileTypes ? entries : entries.map((entry) => entry.name);
  },
  opendir(path, given) {
    const options = optionsOf("opendir", given, ["encoding", "recursive", "bufferSize"]);
    const list = options.recursive ? listTree : listDirectory;
    return new Dir(path, list(path, { encoding: options.encoding, withFileTypes: true }, "opendir"));
  },
  stat(path, options) { return statWithOptions("stat", path, options); },
  lstat(path, options) { return statWithOptions("lstat", path, options); },
  exists(path) { return Boolean(statIfAny(path)); },
  access(path, mode) {
    const wanted = maskOf(mode);
    const stats = new Stats(onPaths("stat", "access", [path]));
    // A script has root's rights, which lack only running a file that nobody may run.
    if (wanted & constants.X_OK && stats.isFile() && !(stats.mode & 0o111)) throw systemError("EACCES", "access", [path]);
  },
  readlink(path, given) {
    const options = optionsOf("readlink", given, ["encoding"]);
    return spell(new Buffer(onPaths("readlink", "readlink", [path])), options);
  },
  realpath(path, given) {
    const options = optionsOf("realpath", given, ["encoding"]);
    return spell(new Buffer(onPaths("realpath", "realpath", [path])), options);
  },

  mkdir(path, given) {
    const options = typeof given === "number" || typeof given === "string" ? { mode: given } : optionsOf("mkdir", given, ["recursive", "mode"]);
    const mode = modeOf(options.mode ?? 0o777);
    if (options.recursive) return mkdirAll(String(pathOf(path)), mode);
    return onPaths("mkdir", "mkdir", [path], mode);
  },
  mkdtemp(prefix, given) {
    const options = optionsOf("mkdtemp", given, ["encoding"]);
    encodingOf(options);
    return spell(new Buffer(onPaths("mkdtemp", "mkdtemp", [prefix])), options);
  },
  // No failure here is one that passes, so there is never anything to retry.
  rm(path, given) {
    const options = optionsOf("rm", given, ["recursive", "force", "maxRetries", "retryDelay"]);
    const stats = unless(options.force ? ["ENOENT"] : [], () => statOf("lstat", path));
    if (!stats) return;
    if (!stats.isDirectory()) return sync.unlink(path);
    if (!options.recursive) {
      throw Object.assign(systemError("EISDIR", "rm", [path], "it is a directory; remove it with {recursive: true}"), { code: "ERR_FS_EISDIR" });
    }
    onPaths("rmdir", "rmdir", [path], true);
  },
  rmdir(path, given) {
    const options = optionsOf("rmdir", given, ["recursive", "maxRetries", "retryDelay"]);
    if (options.recursive && statOf("stat", path).isDirectory()) return sync.rm(path, { recursive: true });
    onPaths("rmdir", "rmdir", [path], false);
  },
  unlink(path) { onPaths("unlink", "unlink", [path]); },
  rename(from, to) { onPaths("rename", "rename", [from, to]); },
  copyFile(from, to, mode) { onPaths("copyFile", "copyfile", [from, to], Boolean(maskOf(mode) & constants.COPYFILE_EXCL)); },
  cp(from, to, options) {
    const steps = copyTree(from, to, options);
    for (let step = steps.next(); !step.done; step = steps.next(step.value)) {
      if (step.value instanceof Promise) throw typeError("ERR_INVALID_RETURN_VALUE", "the filter of cpSync cannot return a promise");
    }
  },
  symlink(target, path, type) {
    if (typeof type === "string" && !["file", "dir", "junction"].includes(type)) {
      throw Object.assign(new Error(`a symlink's type is file, dir or junction, not '${type}'`), { code: "ERR_FS_INVALID_SYMLINK_TYPE" });
    }
    onPaths("symlink", "symlink", [target, path]);
  },
  link(existing, path) { onPaths("link", "link", [existing, path]); },
  chmod(path, mode) { onPaths("chmod", "chmod", [path], modeOf(mode)); },
};

// The methods whose form with a promise can do more, or which have no other form.
const promised = {
  async writeFile(path, data, options) { sync.writeFile(path, isChunks(data) ? await gather(data, options) : data, options); },
  async appendFile(path, data, options) { sync.appendFile(path, isChunks(data) ? await gather(data, options) : data, options); },
  async cp(from, to, options) {
    const steps = copyTree(from, to, options);
    let step = steps.next();
    while (!step.done) step = steps.next(await step.value);
  },
  createWriteStream(path, given) {
    const options = optionsOf("createWriteStream", given, ["encoding", "flags", "mode"]);
    if ((options.flags ?? "w") !== "w") throw unsupported(`the flags '${options.flags}' of fs.createWriteStream`);
    encodingOf(options);
    const id = onPaths("createWriteStream", "open", [path], modeOf(options.mode ?? 0o666));
    const write = (data, encoding) => {
      const content = contentOf(data, encoding == null ? options : optionsOf("write", encoding, ["encoding"]));
      host("write", "write", [path], id, content);
    };
    const stream = { write: withPromise("stream.write", write), close: withPromise("stream.close", () => host("close", "close", [path], id)) };
    addUnsupported(stream, "stream", ["end", "destroy", "on", "once", "cork", "uncork"]);
    return stream;
  },
};

function withoutCallback(name, method, args) {
  if (args.some((arg) => typeof arg === "function")) throw unsupported(`a callback to ${name}; await its promise`);
  return method(...args);
}

const withPromise = (name, method) => async (...args) => withoutCallback(name, method, args);

const fs = { constants, Stats, Dirent, Dir, F_OK: constants.F_OK, R_OK: constants.R_OK, W_OK: constants.W_OK, X_OK: constants.X_OK };
fs.promises = fs;
for (const [name, method] of Object.entries({ ...sync, ...promised })) fs[name] = withPromise(`fs.${name}`, method);
for (const [name, method] of Object.entries(sync)) fs[`${name}Sync`] = method;
fs.statSync = (path, options) => statSync("stat", path, options);
fs.lstatSync = (path, options) => statSync("lstat", path, options);
fs.realpath.native = fs.realpath;
fs.realpathSync.native = fs.realpathSync;

// The rest of Node's fs needs file descriptors, owners, times or events.
for (const name of [
  "open", "close", "read", "readv", "write", "writev", "fstat", "fsync", "fdatasync", "ftruncate", "fchmod", "fchown", "futimes",
  "chown", "lchown", "lchmod", "utimes", "lutimes", "statfs", "glob",
]) {
  addUnsupported(fs, "fs", [name, `${name}Sync`]);
}
addUnsupported(fs, "fs", ["createReadStream", "openAsBlob", "watch", "watchFile", "unwatchFile"]);
