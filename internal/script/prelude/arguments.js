// The arguments of fs: paths, modes, flags and options.

// Linux's values, on every host. open.go has the same flags.
const constants = Object.freeze({
  F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4,
  COPYFILE_EXCL: 1, COPYFILE_FICLONE: 2, COPYFILE_FICLONE_FORCE: 4,
  O_RDONLY: 0, O_WRONLY: 1, O_RDWR: 2, O_CREAT: 0o100, O_EXCL: 0o200, O_NOCTTY: 0o400, O_TRUNC: 0o1000, O_APPEND: 0o2000, O_NONBLOCK: 0o4000,
  O_DSYNC: 0o10000, O_DIRECT: 0o40000, O_DIRECTORY: 0o200000, O_NOFOLLOW: 0o400000, O_NOATIME: 0o1000000, O_SYNC: 0o4010000,
  S_IFMT: 0o170000, S_IFIFO: 0o10000, S_IFCHR: 0o20000, S_IFDIR: 0o40000, S_IFBLK: 0o60000, S_IFREG: 0o100000, S_IFLNK: 0o120000, S_IFSOCK: 0o140000,
  S_IRWXU: 0o700, S_IRUSR: 0o400, S_IWUSR: 0o200, S_IXUSR: 0o100,
  S_IRWXG: 0o70, S_IRGRP: 0o40, S_IWGRP: 0o20, S_IXGRP: 0o10,
  S_IRWXO: 0o7, S_IROTH: 0o4, S_IWOTH: 0o2, S_IXOTH: 0o1,
});

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_SYNC } = constants;

function pathOf(path) {
  if (typeof path !== "string" && !(path instanceof Uint8Array)) throw wrongType("a path", "a string or a Buffer", path);
  if (path.includes(typeof path === "string" ? "\0" : 0)) throw typeError("ERR_INVALID_ARG_VALUE", "a path cannot hold a null byte");
  return typeof path === "string" ? path.toWellFormed() : Buffer.from(path);
}

// onPaths is host for a function whose first arguments are paths.
function onPaths(name, syscall, paths, ...args) {
  const checked = paths.map(pathOf);
  return host(name, syscall, checked, ...checked, ...args);
}

// pathNames splits a path, and resolves "." and ".." by their spelling alone.
function pathNames(path) {
  const names = [];
  for (const name of path.split("/")) {
    if (name === ".." && names.length > 0 && names.at(-1) !== "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return names;
}

const joinPath = (dir, name) => (dir.startsWith("/") ? "/" : "") + pathNames(`${dir}/${name}`).join("/");
const absolutePath = (path) => `/${pathNames(path).filter((name) => name !== "..").join("/")}`;

function parentPath(path) {
  const slash = path.replace(/\/+$/, "").lastIndexOf("/");
  if (slash > 0) return path.slice(0, slash);
  return path.startsWith("/") ? "/" : ".";
}

function modeOf(mode) {
  if (typeof mode === "string" && !/^[0-7]+$/.test(mode)) throw typeError("ERR_INVALID_ARG_VALUE", `'${mode}' is not a mode, such as 0o644`);
  return integerOf("mode", typeof mode === "string" ? parseInt(mode, 8) : mode, 0, 2 ** 32 - 1) & 0o777;
}

// maskOf checks the three bits that access and copyFile take.
const maskOf = (mode) => integerOf("mode", typeof mode === "number" ? Math.trunc(mode) : mode ?? 0, 0, 7);

function flagsOf(flag) {
  if (typeof flag === "number") {
    const known = O_WRONLY | O_RDWR | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_SYNC | constants.O_NOFOLLOW;
    if (integerOf("flag", flag, 0, 2 ** 31 - 1) & ~known) throw unsupported(`the flags 0o${(flag & ~known).toString(8)}`);
    return flag;
  }
  if (!/^(r|rs|sr|w|wx|xw|a|ax|xa|as|sa)\+?$/.test(flag)) throw typeError("ERR_INVALID_ARG_VALUE", `'${flag}' is not a flag, such as r, w, wx or a`);
  let flags = flag.includes("r") ? O_RDONLY : O_WRONLY;
  if (flag.includes("+")) flags = O_RDWR;
  if (flag.includes("w")) flags |= O_CREAT | O_TRUNC;
  if (flag.includes("a")) flags |= O_CREAT | O_APPEND;
  if (flag.includes("x")) flags |= O_EXCL;
  return flags;
}

const booleanOptions = ["recursive", "force", "flush", "dereference", "errorOnExist", "preserveTimestamps", "verbatimSymlinks"];

// optionsOf checks the options of a method, which may have only the names in known.
// A string stands for the encoding, where that is one of them.
function optionsOf(method, options, known) {
  if (typeof options === "string" && known.includes("encoding")) return { encoding: options };
  if (options == null) return {};
  if (typeof options !== "object") throw wrongType("options", "an object", options);
  for (const [name, value] of Object.entries(options)) {
    if (value == null) continue;
    if (!known.includes(name)) throw unsupported(`the option ${name} of fs.${method}`);
    // readdir alone takes any value for true or false.
    if (booleanOptions.includes(name) && typeof value !== "boolean" && method !== "readdir") throw wrongType(`options.${name}`, "true or false", value);
  }
  return options;
}

// encodingOf returns undefined if the options name none, and may return "buffer".
function encodingOf({ encoding }) {
  if (!encoding) return undefined;
  if (encoding !== "buffer" && !findEncoding(encoding)) throw typeError("ERR_INVALID_ARG_VALUE", `'${encoding}' is not an encoding, such as utf8, hex or base64`);
  return findEncoding(encoding) ?? "buffer";
}

// contentOf gives data in a form that the host takes.
function contentOf(data, options) {
  const encoding = encodingOf(options) ?? "utf8";
  if (typeof data !== "string") return bytesOf(data);
  return encoding === "utf8" ? data.toWellFormed() : Buffer.from(data, encoding);
}

// spell gives the bytes of a name in the encoding that the options ask for.
function spell(bytes, options) {
  const encoding = encodingOf(options) ?? "utf8";
  return encoding === "buffer" ? bytes : bytes.toString(encoding);
}
