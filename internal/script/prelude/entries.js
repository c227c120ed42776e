// What fs tells of files and directories: Stats, Dirent and Dir.

// addTypeTests adds isFile and its like, given how to get the mode of an instance.
function addTypeTests(prototype, modeOfInstance) {
  const { S_IFMT, S_IFREG, S_IFDIR, S_IFLNK, S_IFBLK, S_IFCHR, S_IFIFO, S_IFSOCK } = constants;
  const types = {
    isFile: S_IFREG, isDirectory: S_IFDIR, isSymbolicLink: S_IFLNK,
    isBlockDevice: S_IFBLK, isCharacterDevice: S_IFCHR, isFIFO: S_IFIFO, isSocket: S_IFSOCK,
  };
  for (const [name, type] of Object.entries(types)) {
    const test = function () { return (Number(modeOfInstance(this)) & S_IFMT) === type; };
    Object.defineProperty(prototype, name, { value: test, writable: true, configurable: true });
  }
}

// A snapshot keeps no owners and no times.
class Stats {
  constructor({ mode, nlink, ino, size }, bigint) {
    const numbers = { dev: 1, mode, nlink, uid: 0, gid: 0, rdev: 0, blksize: 4096, ino, size, blocks: Math.ceil(size / 512) };
    for (const name in numbers) this[name] = bigint ? BigInt(numbers[name]) : numbers[name];
    for (const time of ["atime", "mtime", "ctime", "birthtime"]) {
      this[time] = new Date(0);
      this[`${time}Ms`] = bigint ? 0n : 0;
      if (bigint) this[`${time}Ns`] = 0n;
    }
  }
}
addTypeTests(Stats.prototype, (stats) => stats.mode);

class Dirent {
  #mode;

  constructor(name, parentPath, mode) {
    Object.assign(this, { name, parentPath, path: parentPath });
    this.#mode = mode;
  }

  static { addTypeTests(this.prototype, (dirent) => dirent.#mode); }
}

function listDirectory(path, options, syscall) {
  const encoding = encodingOf(options) ?? "utf8";
  return onPaths("readdir", syscall, [path]).map(({ name, raw, mode }) => {
    const spelled = encoding === "utf8" ? name : spell(raw ? Buffer.from(raw, "base64") : Buffer.from(name), options);
    return new Dirent(spelled, path, mode);
  });
}

// listTree lists a directory and all beneath it, in Node's order. As there, a list of
// names goes through symlinks to directories, and a list of Dirents does not.
function listTree(root, options, syscall) {
  if ((encodingOf(options) ?? "utf8") !== "utf8") throw unsupported("a recursive listing in another encoding than utf8");
  const found = [];
  const pending = [{ dir: root, prefix: "" }];
  while (pending.length > 0) {
    const { dir, prefix } = pending.pop();
    for (const entry of listDirectory(dir, options, syscall)) {
      found.push(options.withFileTypes ? entry : prefix + entry.name);
      if (entry.isFile()) continue;
      const path = joinPath(String(dir), entry.name);
      const enter = entry.isDirectory() || !options.withFileTypes && statIfAny(path)?.isDirectory();
      if (enter) pending.push({ dir: path, prefix: `${prefix}${entry.name}/` });
    }
  }
  return found;
}

const statOf = (how, path, bigint) => new Stats(onPaths(how, how, [path]), bigint);
const statIfAny = (path) => unless(["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG", "ERR_INVALID_ARG_VALUE"], () => statOf("stat", path));

class Dir {
  #entries;

  constructor(path, entries) {
    this.path = path;
    this.#entries = entries.values();
  }

  #requireOpen() {
    if (!this.#entries) throw Object.assign(new Error("Directory handle was closed"), { code: "ERR_DIR_CLOSED" });
  }

  readSync() {
    this.#requireOpen();
    return this.#entries.next().value ?? null;
  }

  closeSync() {
    this.#requireOpen();
    this.#entries = undefined;
  }

  async read(...args) { return withoutCallback("Dir.read", () => this.readSync(), args); }
  async close(...args) { return withoutCallback("Dir.close", () => this.closeSync(), args); }

  async *[Symbol.asyncIterator]() {
    try {
      for (let entry = this.readSync(); entry; entry = this.readSync()) yield entry;
    } finally {
      this.closeSync();
    }
  }
}
