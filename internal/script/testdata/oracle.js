// Runs in both Node and snap, so that the two report what they see in the same words.
// `root` is the absolute path of the current directory, without a slash at the end.
const oracle = {
  // spell turns a value into JSON that keeps its type.
  spell(value) {
    if (value === undefined) return "undefined";
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value === "number" && !Number.isFinite(value)) return String(value);
    if (typeof value === "string") return JSON.stringify(root ? value.replaceAll(`${root}/`, "/").replaceAll(root, "/") : value);
    if (value instanceof Uint8Array) return `${value.constructor.name}(${value.join()})`;
    if (Array.isArray(value)) return value.map(oracle.spell);
    if (typeof value === "object" && value) return Object.entries(value).sort().map(oracle.spell);
    return value;
  },

  // attempt reports a value or an error. With `exact`, a system error must match in every field.
  async attempt(action, exact) {
    try {
      return JSON.stringify(oracle.spell(await action()));
    } catch (e) {
      if (!e.code) return `a mistake in the test: ${e}`;
      if (!exact) return `throws ${e.code}`;
      if (e.code.startsWith("ERR_")) return `throws ${e.code} ${e instanceof TypeError} ${e instanceof RangeError}`;
      return `throws ${e.code} ${JSON.stringify([e.errno, e.syscall, e.path, e.dest, e.message])}`;
    }
  },

  // plant makes the tree that every case starts from.
  async plant() {
    await fs.mkdir("d/sub", { recursive: true });
    await fs.mkdir("empty");
    await fs.writeFile("f", "héllo\n");
    await fs.writeFile("run", "#!", { mode: 0o755 });
    await fs.writeFile("binary", Uint8Array.of(0, 0xff, 0xe2, 0x82, 0x41, 0xf0, 0x9f, 0x98, 0x80, 0xed, 0xa0, 0x80, 0xc3));
    await fs.writeFile("d/g", "g", { mode: 0o600 });
    await fs.writeFile("d/sub/h", "h");
    await fs.writeFile("one", "linked");
    await fs.link("one", "two");
    await fs.symlink("f", "tofile");
    await fs.symlink("d/sub", "todir");
    await fs.symlink("sub/h", "d/near");
    await fs.symlink("new", "dangling");
    await fs.symlink("loop", "loop");
  },

  // hasParent is false where writeFile would make parents, which Node's does not.
  async hasParent(path) {
    for (let links = 0; links < 40; links++) {
      const dir = path.replace(/[^/]*\/*$/, "") || "./";
      if (await fs.stat(dir).then(() => false, (e) => e.code === "ENOENT")) return false;
      const target = await fs.readlink(path).catch(() => undefined);
      if (!target) break;
      path = target.startsWith("/") ? target : dir + target;
    }
    return true;
  },

  // copiesAlike is false where Node's cp has no one outcome: it looks at both ends at once,
  // a merge of directories fails in the disk's order, and a copy into itself may never end.
  async copiesAlike(from, to) {
    const source = await fs.lstat(from).catch(() => undefined);
    if (!source?.isDirectory()) return Boolean(source);
    const parent = await fs.realpath(to.replace(/[^/]*\/*$/, "") || ".").catch(() => undefined);
    const vacant = await fs.lstat(to).then(() => false, () => true);
    return vacant && parent !== undefined && !`${parent}/`.startsWith(`${await fs.realpath(from)}/`);
  },

  // bare drops a slash from the end of a path.
  bare: (path) => path.replace(/\/$/, ""),

  is: (how, path, test) => fs[how](path).then((stats) => stats[test](), () => false),
};
