// Calls to the host, and the errors and argument checks that the other files share.

const typeError = (code, message) => Object.assign(new TypeError(message), { code });
const rangeError = (code, message) => Object.assign(new RangeError(message), { code });
const wrongType = (name, wanted, value) => typeError("ERR_INVALID_ARG_TYPE", `${name} must be ${wanted}, not ${value === null ? "null" : typeof value}`);

function integerOf(name, value, least, most) {
  if (typeof value !== "number") throw wrongType(name, "a number", value);
  if (!Number.isInteger(value) || value < least || value > most) {
    throw rangeError("ERR_OUT_OF_RANGE", `${name} must be an integer from ${least} to ${most}, not ${value}`);
  }
  return value;
}

// unsupported is the error for a method or an option that snap lacks. A script that catches
// it may take it to mean that a file is absent, so the host allows no change after it.
function unsupported(what) {
  call("unsupported", what.toWellFormed());
  return typeError("ERR_NOT_SUPPORTED", `snap does not support ${what}`);
}

function addUnsupported(object, objectName, names) {
  for (const name of names) {
    const refuse = () => { throw unsupported(`${objectName}.${name}`); };
    Object.defineProperty(object, name, { value: refuse, writable: true, configurable: true });
  }
}

// Node's numbers and words, as on Linux.
const systemErrors = {
  EPERM: [1, "operation not permitted"],
  ENOENT: [2, "no such file or directory"],
  EIO: [5, "i/o error"],
  EBADF: [9, "bad file descriptor"],
  EACCES: [13, "permission denied"],
  EBUSY: [16, "resource busy or locked"],
  EEXIST: [17, "file already exists"],
  ENOTDIR: [20, "not a directory"],
  EISDIR: [21, "illegal operation on a directory"],
  EINVAL: [22, "invalid argument"],
  EMFILE: [24, "too many open files"],
  EFBIG: [27, "file too large"],
  ENOSPC: [28, "no space left on device"],
  ENAMETOOLONG: [36, "name too long"],
  ENOTEMPTY: [39, "directory not empty"],
  ELOOP: [40, "too many symbolic links encountered"],
};

function systemError(code, syscall, paths, detail) {
  const [number, words] = systemErrors[code] ?? systemErrors.EIO;
  const where = paths.map((path) => ` '${path}'`).join(" ->");
  const error = Object.assign(new Error(`${code}: ${detail || words}, ${syscall}${where}`), { errno: -number, code, syscall });
  if (paths.length > 0) error.path = String(paths[0]);
  if (paths.length > 1) error.dest = String(paths[1]);
  return error;
}

// host calls the function name in host.go or files.go. Its errors name syscall and paths,
// unless they come from a later step on the open file, which has no path.
function host(name, syscall, paths, ...args) {
  try {
    return call(name, ...args);
  } catch (thrown) {
    if (thrown instanceof Error) throw thrown;
    if (thrown.step) throw systemError(thrown.code, thrown.step, [], thrown.detail);
    throw systemError(thrown.code, syscall, paths, thrown.detail);
  }
}

// unless returns what action does, or undefined if it fails with one of codes.
function unless(codes, action) {
  try {
    return action();
  } catch (error) {
    if (codes.includes(error.code)) return undefined;
    throw error;
  }
}
