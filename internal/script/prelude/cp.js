// fs.cp. Its steps are generators that yield each answer of the caller's filter,
// so that cp can await the answer and cpSync can refuse a promise.

function copyError(code, errno, path, message) {
  return Object.assign(new Error(`${code}: ${message}`), { code, errno: systemErrors[errno][0], syscall: "cp", path });
}

const isWithin = (path, dir) => `${absolutePath(path)}/`.startsWith(absolutePath(dir).replace(/\/?$/, "/"));
const linkDestination = (link, target) => (target.startsWith("/") ? target : absolutePath(`${parentPath(link)}/${target}`));
const intoItself = (from, to) => copyError("ERR_FS_CP_EINVAL", "EINVAL", to, `cannot copy '${from}' onto or into itself, at '${to}'`);

function* copyTree(from, to, given) {
  const options = optionsOf("cp", given, ["dereference", "errorOnExist", "filter", "force", "mode", "preserveTimestamps", "recursive", "verbatimSymlinks"]);
  maskOf(options.mode);
  if (options.filter !== undefined && typeof options.filter !== "function") throw wrongType("options.filter", "a function", options.filter);
  if (options.dereference && options.verbatimSymlinks) {
    throw typeError("ERR_INCOMPATIBLE_OPTION_PAIR", "dereference cannot be used with verbatimSymlinks");
  }
  const job = yield* planCopy(String(pathOf(from)), String(pathOf(to)), options);
  if (!job) return;
  const parent = parentPath(job.to);
  if (!unless(["ENOENT"], () => statOf("stat", parent))) sync.mkdir(parent, { recursive: true });
  yield* runCopy(job, options);
}

// planCopy looks at both ends of one copy. It returns undefined if the filter leaves it out.
function* planCopy(from, to, options) {
  if (options.filter && !(yield options.filter(from, to))) return undefined;
  const how = options.dereference ? "stat" : "lstat";
  const source = statOf(how, from);
  const old = unless(["ENOENT"], () => statOf(how, to));
  if (old?.ino === source.ino) throw intoItself(from, to);
  if (old && source.isDirectory() && !old.isDirectory()) {
    throw copyError("ERR_FS_CP_DIR_TO_NON_DIR", "EISDIR", to, `cannot replace '${to}' with the directory '${from}'`);
  }
  if (old?.isDirectory() && !source.isDirectory()) {
    throw copyError("ERR_FS_CP_NON_DIR_TO_DIR", "ENOTDIR", to, `cannot replace the directory '${to}' with '${from}'`);
  }
  if (source.isDirectory() && isWithin(realAncestor(to), sync.realpath(from))) throw intoItself(from, to);
  return { from, to, source, old };
}

// realAncestor is the real path of path, or of the nearest of its parents that exists.
function realAncestor(path) {
  return unless(["ENOENT"], () => sync.realpath(path)) ?? realAncestor(parentPath(path));
}

function* runCopy(job, options) {
  if (job.source.isDirectory()) yield* copyDirectory(job, options);
  else if (job.source.isSymbolicLink()) copySymlink(job, options);
  else copyRegularFile(job, options);
}

function* copyDirectory({ from, to, source, old }, options) {
  if (!options.recursive) throw copyError("ERR_FS_EISDIR", "EISDIR", from, `'${from}' is a directory; copy it with {recursive: true}`);
  if (!old) sync.mkdir(to, source.mode);
  for (const name of sync.readdir(from)) {
    const job = yield* planCopy(joinPath(from, name), joinPath(to, name), options);
    if (job) yield* runCopy(job, options);
  }
}

// Unlike copyFile, cp replaces a file, and so leaves its other hard links as they were.
function copyRegularFile({ from, to, old }, { force = true, errorOnExist, mode }) {
  if (old && !force) {
    if (errorOnExist) throw copyError("ERR_FS_CP_EEXIST", "EEXIST", to, `'${to}' already exists`);
    return;
  }
  if (old) sync.unlink(to);
  sync.copyFile(from, to, mode);
}

function copySymlink({ from, to, old }, { verbatimSymlinks }) {
  const target = verbatimSymlinks ? sync.readlink(from) : linkDestination(from, sync.readlink(from));
  if (old?.isSymbolicLink()) {
    const oldTarget = linkDestination(to, sync.readlink(to));
    if (isWithin(oldTarget, target)) throw intoItself(target, to);
    if (statOf("stat", from).isDirectory() && isWithin(target, oldTarget)) {
      throw copyError("ERR_FS_CP_SYMLINK_TO_SUBDIRECTORY", "EINVAL", to, `cannot replace a link to '${oldTarget}' with one to '${target}'`);
    }
    sync.unlink(to);
  }
  sync.symlink(target, to);
}
