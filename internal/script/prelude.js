// The globals of a script. `call` is the only way out of the engine: it takes the
// name of a function in host.go or files.go, then primitives and Uint8Arrays.
(call) => {
  "use strict";

  const typeError = (code, message) => Object.assign(new TypeError(message), { code });

  function host(name, paths, ...args) {
    try {
      return call(name, ...args);
    } catch (e) {
      if (e instanceof Error) throw e;
      const where = paths.map((p) => ` '${p}'`).join(" ->");
      const error = Object.assign(new Error(`${e.code}: ${e.message}, ${name}${where}`), { code: e.code, syscall: name });
      if (paths.length > 0) error.path = paths[0];
      if (paths.length > 1) error.dest = paths[1];
      throw error;
    }
  }

  // Text and bytes

  const encodings = { __proto__: null, utf8: "utf8", "utf-8": "utf8", hex: "hex", base64: "base64", latin1: "latin1", binary: "latin1" };

  function encodingOf(options) {
    const name = typeof options === "string" ? options : options?.encoding;
    if (name == null) return "";
    const known = encodings[String(name).toLowerCase()];
    if (!known) throw typeError("ERR_INVALID_ARG_VALUE", `the encoding '${name}' is not utf8, hex, base64 or latin1`);
    return known;
  }

  function bytesOf(data) {
    if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    if (data instanceof ArrayBuffer) return new Uint8Array(data);
    throw typeError("ERR_INVALID_ARG_TYPE", `data must be a string, a typed array or an ArrayBuffer, not ${typeof data}`);
  }

  const encode = (text, encoding) => new Uint8Array(host("encode", [], text.toWellFormed(), encoding));

  function contentOf(data, options) {
    const encoding = encodingOf(options) || "utf8";
    if (typeof data !== "string") return bytesOf(data);
    return encoding === "utf8" ? data.toWellFormed() : encode(data, encoding);
  }

  class TextEncoder {
    get encoding() { return "utf-8"; }
    encode(text = "") { return encode(String(text), "utf8"); }
  }

  // wholeLength leaves out a last character whose end is yet to come.
  function wholeLength(bytes) {
    for (let back = 1; back <= 3; back++) {
      const b = bytes[bytes.length - back];
      if (b >= 0xc0) return back < (b >= 0xf0 ? 4 : b >= 0xe0 ? 3 : 2) ? bytes.length - back : bytes.length;
    }
    return bytes.length;
  }

  class TextDecoder {
    #held = [];
    #begun = false;

    constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
      if (encodings[String(label).toLowerCase()] !== "utf8") throw new RangeError(`TextDecoder reads only utf-8, not '${label}'`);
      Object.assign(this, { encoding: "utf-8", fatal, ignoreBOM });
    }

    decode(data = new Uint8Array(), { stream = false } = {}) {
      let bytes = bytesOf(data);
      if (this.#held.length > 0) {
        const joined = new Uint8Array(this.#held.length + bytes.length);
        joined.set(this.#held);
        joined.set(bytes, this.#held.length);
        bytes = joined;
      }
      const whole = bytes.subarray(0, stream ? wholeLength(bytes) : bytes.length);
      const atStart = !this.#begun;
      this.#held = bytes.slice(whole.length);
      this.#begun = stream && (this.#begun || whole.length > 0);
      if (this.fatal && !call("isUTF8", whole)) throw typeError("ERR_ENCODING_INVALID_ENCODED_DATA", "the data is not valid utf-8");
      const text = call("decode", whole, "utf8");
      return atStart && !this.ignoreBOM && text[0] === "\ufeff" ? text.slice(1) : text;
    }
  }

  // Files

  function onPaths(name, paths, ...args) {
    for (const path of paths) {
      if (typeof path !== "string") throw typeError("ERR_INVALID_ARG_TYPE", `a path must be a string, not ${typeof path}`);
    }
    return host(name, paths, ...paths.map((p) => p.toWellFormed()), ...args);
  }

  function modeOf(mode) {
    const bits = typeof mode === "string" && /^[0-7]+$/.test(mode) ? parseInt(mode, 8) : mode;
    if (!Number.isInteger(bits) || bits < 0) throw typeError("ERR_INVALID_ARG_VALUE", `'${mode}' is not a mode, such as 0o644`);
    return bits & 0o777;
  }

  class Stats {
    constructor(fields) { Object.assign(this, fields); }
    isFile() { return this.mode >> 12 === 0o10; }
    isDirectory() { return this.mode >> 12 === 0o04; }
    isSymbolicLink() { return this.mode >> 12 === 0o12; }
  }

  // A snapshot keeps no times.
  const statsOf = ({ mode, size }) => new Stats({ mode, size, mtimeMs: 0, mtime: new Date(0) });

  function exists(path, how) {
    try {
      return Boolean(onPaths(how, [path]));
    } catch (e) {
      if (["ENOENT", "ENOTDIR", "ELOOP", "EINVAL", "ENAMETOOLONG"].includes(e.code)) return false;
      throw e;
    }
  }

  function refuseExisting(path, name) {
    if (!exists(path, "lstat")) return;
    throw Object.assign(new Error(`EEXIST: file exists, ${name} '${path}'`), { code: "EEXIST", syscall: name, path });
  }

  // create runs make, and gives what is new at path the mode that options ask for.
  function create(path, options, make) {
    const mode = options?.mode === undefined || exists(path, "stat") ? undefined : modeOf(options.mode);
    make();
    if (mode !== undefined) onPaths("chmod", [path], mode);
  }

  function write(path, data, options, usualFlag) {
    const flag = options?.flag ?? usualFlag;
    if (!/^[wa]x?\+?$/.test(flag)) throw typeError("ERR_INVALID_ARG_VALUE", `the flag '${flag}' is not w, wx, a or ax`);
    if (flag[1] === "x") refuseExisting(path, "writeFile");
    create(path, options, () => onPaths("writeFile", [path], contentOf(data, options), flag[0] === "a"));
  }

  function* entries(parentPath, prefix, recursive) {
    for (const info of onPaths("readdir", [parentPath])) {
      const entry = new Stats({ ...info, parentPath });
      yield [prefix + info.name, entry];
      if (recursive && entry.isDirectory()) yield* entries(`${parentPath.replace(/\/$/, "")}/${info.name}`, `${prefix}${info.name}/`, true);
    }
  }

  const fs = {
    constants: { COPYFILE_EXCL: 1 },
    async readFile(path, options) {
      const content = onPaths("readFile", [path], encodingOf(options));
      return typeof content === "string" ? content : new Uint8Array(content);
    },
    async writeFile(path, data, options) { write(path, data, options, "w"); },
    async appendFile(path, data, options) { write(path, data, options, "a"); },
    async readdir(path, options) {
      return Array.from(entries(path, "", options?.recursive), ([name, entry]) => (options?.withFileTypes ? entry : name));
    },
    async stat(path) { return statsOf(onPaths("stat", [path])); },
    async lstat(path) { return statsOf(onPaths("lstat", [path])); },
    async exists(path) { return exists(path, "stat"); },
    async mkdir(path, options) { create(path, options, () => onPaths("mkdir", [path], Boolean(options?.recursive))); },
    async rm(path, options) {
      try {
        onPaths("rm", [path], Boolean(options?.recursive));
      } catch (e) {
        if (e.code === "EISDIR") e.code = "ERR_FS_EISDIR";
        if (e.code !== "ENOENT" || !options?.force) throw e;
      }
    },
    async rmdir(path, options) { onPaths("rmdir", [path], Boolean(options?.recursive)); },
    async unlink(path) { onPaths("unlink", [path]); },
    async rename(from, to) { onPaths("rename", [from, to]); },
    async copyFile(from, to, mode) {
      if (mode & fs.constants.COPYFILE_EXCL) refuseExisting(to, "copyFile");
      onPaths("copyFile", [from, to]);
    },
    async symlink(target, path) { onPaths("symlink", [target, path]); },
    async readlink(path) { return onPaths("readlink", [path]); },
    async link(existing, path) { onPaths("link", [existing, path]); },
    async chmod(path, mode) { onPaths("chmod", [path], modeOf(mode)); },
    async createWriteStream(path, options) {
      if ((options?.flags ?? "w") !== "w") throw typeError("ERR_INVALID_ARG_VALUE", "a stream replaces its file; appendFile adds to one");
      const id = onPaths("createWriteStream", [path]);
      return {
        async write(data, encoding) { host("write", [path], id, contentOf(data, encoding ?? options)); },
        async close() { create(path, options, () => host("close", [path], id)); },
      };
    },
  };
  fs.promises = fs;

  // Output

  function describe(error) {
    const frames = String(error.stack ?? "").split("\n").filter((line) => line && !line.includes("<snap>"));
    return [String(error), ...frames.slice(0, 10)].join("\n");
  }

  function plain(_, value) {
    if (typeof value === "bigint" || value instanceof Error) return String(value);
    if (value instanceof Map || value instanceof Set || ArrayBuffer.isView(value)) return Array.from(value);
    return value;
  }

  function show(value) {
    if (value instanceof Error) return describe(value);
    if (typeof value !== "object") return String(value);
    try {
      return String(JSON.stringify(value, plain));
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  function log(...values) {
    if (typeof values[0] === "string" && values.length > 1) {
      const format = values.shift();
      const filled = format.replace(/%[sdifoOj%]/g, (mark) => (mark === "%%" ? "%" : values.length > 0 ? show(values.shift()) : mark));
      values.unshift(filled);
    }
    call("print", values.map(show).join(" ").toWellFormed() + "\n");
  }

  const console = { log, info: log, warn: log, error: log, debug: log, trace: log };
  for (const [name, value] of Object.entries({ fs, console, TextEncoder, TextDecoder })) {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }

  // The outcome

  const fail = (error) => call("fail", (error instanceof Error ? describe(error) : `uncaught: ${show(error)}`).toWellFormed());

  async function settle(completion) {
    try {
      const value = await (await completion).value;
      const text = typeof value === "string" || typeof value === "bigint" ? String(value) : JSON.stringify(value, plain);
      call("done", (text ?? "").toWellFormed());
    } catch (error) {
      fail(error);
    }
  }

  return [settle, fail];
};
