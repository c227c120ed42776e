// Node's Buffer.

function bufferEncoding(name = "utf8") {
  const encoding = findEncoding(name);
  if (!encoding) throw typeError("ERR_UNKNOWN_ENCODING", `Unknown encoding: ${name}`);
  return encoding;
}

function requireBytes(name, value) {
  if (!(value instanceof Uint8Array)) throw wrongType(name, "a Buffer or a Uint8Array", value);
  return value;
}

const indexArgument = (name, value, most = Number.MAX_SAFE_INTEGER) => integerOf(name, value, 0, most);
const clamp = (value, most) => Math.min(Math.max(Math.trunc(value) || 0, 0), most);

// search is indexOf if forwards is set, and otherwise lastIndexOf.
function search(buffer, forwards, value, offset, encoding) {
  if (typeof offset === "string") [offset, encoding] = [undefined, offset];
  let from = Math.trunc(offset);
  if (Number.isNaN(from)) from = forwards ? 0 : buffer.length;
  if (from < 0) from += buffer.length;
  const needle = typeof value === "number" ? Buffer.of(value) : typeof value === "string" ? Buffer.from(value, bufferEncoding(encoding)) : requireBytes("value", value);
  if (needle.length === 0) return clamp(from, buffer.length);
  if (from < 0 && !forwards) return -1;
  from = clamp(from, buffer.length);
  if (!forwards) return call("lastIndex", buffer.subarray(0, from + needle.length), needle);
  const found = call("index", buffer.subarray(from), needle);
  return found < 0 ? -1 : from + found;
}

// wholeCharacters is how many of the first limit bytes can be taken without splitting a character.
function wholeCharacters(bytes, limit, encoding) {
  if (bytes.length <= limit) return bytes.length;
  if (encoding === "utf16le") return limit - (limit % 2);
  return encoding === "utf8" ? wholeLength(bytes.subarray(0, limit)) : limit;
}

function swap(buffer, width) {
  if (buffer.length % width !== 0) throw rangeError("ERR_INVALID_BUFFER_SIZE", `Buffer size must be a multiple of ${8 * width}-bits`);
  for (let at = 0; at < buffer.length; at += width) buffer.subarray(at, at + width).reverse();
  return buffer;
}

class Buffer extends Uint8Array {
  constructor(value, ...rest) {
    if (typeof value === "string") super(encode(value, bufferEncoding(rest[0] || undefined)));
    else super(value, ...rest);
  }

  static from(value, encodingOrOffset, length) {
    if (typeof value === "string") return new Buffer(value, typeof encodingOrOffset === "string" ? encodingOrOffset : "utf8");
    if (value instanceof ArrayBuffer || value instanceof SharedArrayBuffer) return new Buffer(value, encodingOrOffset, length);
    if (value instanceof String) return Buffer.from(String(value), encodingOrOffset);
    if (typeof value === "object" && value?.length !== undefined) return new Buffer(value);
    if (value?.type === "Buffer" && Array.isArray(value.data)) return new Buffer(value.data);
    throw wrongType("the first argument", "a string, a Buffer, an ArrayBuffer or an array", value);
  }

  static of(...bytes) { return new Buffer(bytes); }
  static copyBytesFrom(view, offset = 0, length = view.length) { return new Buffer(bytesOf(view.subarray(offset, offset + length))); }
  static allocUnsafe(size) { return Buffer.alloc(size); }
  static allocUnsafeSlow(size) { return Buffer.alloc(size); }

  static alloc(size, fill, encoding) {
    const buffer = new Buffer(indexArgument("size", typeof size === "number" ? Math.floor(size) : size));
    return fill === undefined ? buffer : buffer.fill(fill, 0, buffer.length, encoding);
  }

  static isBuffer(value) { return value instanceof Buffer; }
  static isEncoding(name) { return typeof name === "string" && Boolean(findEncoding(name)); }
  static compare(a, b) { return call("compare", requireBytes("buf1", a), requireBytes("buf2", b)); }

  static byteLength(value, encoding) {
    return typeof value === "string" ? encode(value, findEncoding(encoding) ?? "utf8").byteLength : bytesOf(value).length;
  }

  static concat(list, length) {
    if (!Array.isArray(list)) throw wrongType("list", "an array", list);
    const total = list.reduce((sum, part) => sum + requireBytes("each item of list", part).length, 0);
    const joined = new Buffer(list.length === 0 ? 0 : indexArgument("length", length ?? total));
    let at = 0;
    for (const part of list) at += Buffer.prototype.copy.call(part, joined, at);
    return joined;
  }

  toString(encoding, start = 0, end = this.length) {
    return decode(this.subarray(clamp(start, this.length), clamp(end, this.length)), bufferEncoding(encoding));
  }

  toLocaleString(...args) { return this.toString(...args); }
  toJSON() { return { type: "Buffer", data: Array.from(this) }; }
  slice(start, end) { return this.subarray(start, end); }
  equals(other) { return Buffer.compare(this, other) === 0; }

  compare(target, targetStart = 0, targetEnd = target?.length, start = 0, end = this.length) {
    requireBytes("target", target);
    const theirs = target.subarray(indexArgument("targetStart", targetStart), indexArgument("targetEnd", targetEnd, target.length));
    const ours = this.subarray(indexArgument("sourceStart", start), indexArgument("sourceEnd", end, this.length));
    return Buffer.compare(ours, theirs);
  }

  copy(target, targetStart = 0, start = 0, end = this.length) {
    const room = requireBytes("target", target).subarray(indexArgument("targetStart", Math.floor(targetStart)));
    const source = this.subarray(indexArgument("sourceStart", Math.floor(start), this.length), indexArgument("sourceEnd", Math.floor(end)));
    const part = source.subarray(0, room.length);
    room.set(part);
    return part.length;
  }

  indexOf(value, offset, encoding) { return search(this, true, value, offset, encoding); }
  lastIndexOf(value, offset, encoding) { return search(this, false, value, offset, encoding); }
  includes(value, offset, encoding) { return this.indexOf(value, offset, encoding) >= 0; }

  fill(value, start = 0, end = this.length, encoding = undefined) {
    if (typeof start === "string") [start, end, encoding] = [0, this.length, start];
    if (typeof end === "string") [end, encoding] = [this.length, end];
    const part = this.subarray(indexArgument("offset", start), indexArgument("end", end, this.length));
    if (part.length === 0) return this;
    if (value === "" || typeof value !== "string" && !ArrayBuffer.isView(value)) return super.fill(value, start, end);
    const pattern = typeof value === "string" ? Buffer.from(value, encoding) : bytesOf(value);
    if (pattern.length === 0) throw typeError("ERR_INVALID_ARG_VALUE", "the value to fill with has no bytes");
    part.set(pattern.subarray(0, part.length));
    for (let filled = pattern.length; filled < part.length; filled *= 2) part.copyWithin(filled, 0, filled);
    return this;
  }

  write(text, offset = 0, length = undefined, encoding = undefined) {
    if (typeof text !== "string") throw wrongType("the first argument", "a string", text);
    if (typeof offset === "string") [offset, encoding] = [0, offset];
    if (typeof length === "string") [length, encoding] = [undefined, length];
    const room = this.length - indexArgument("offset", offset, this.length);
    const limit = Math.min(room, indexArgument("length", length ?? room, this.length));
    encoding = bufferEncoding(encoding || undefined);
    const bytes = Buffer.from(text, encoding);
    return bytes.copy(this, offset, 0, wholeCharacters(bytes, limit, encoding));
  }

  swap16() { return swap(this, 2); }
  swap32() { return swap(this, 4); }
  swap64() { return swap(this, 8); }
}

// Numbers in a Buffer: readUInt8, writeInt32BE, readDoubleLE and so on.

function fieldAt(buffer, offset, width) {
  if (typeof offset === "number" && buffer.length < width) throw rangeError("ERR_BUFFER_OUT_OF_BOUNDS", "Attempt to access memory outside buffer bounds");
  return new DataView(buffer.buffer, buffer.byteOffset + indexArgument("offset", offset, buffer.length - width), width);
}

function readInteger(field, signed, littleEndian) {
  const width = field.byteLength;
  let value = 0n;
  for (let i = 0; i < width; i++) value = value << 8n | BigInt(field.getUint8(littleEndian ? width - 1 - i : i));
  return signed ? BigInt.asIntN(8 * width, value) : value;
}

function writeInteger(field, signed, littleEndian, value) {
  const width = field.byteLength;
  const values = 1n << BigInt(8 * width);
  const least = signed ? -values / 2n : 0n;
  const most = least + values - 1n;
  if (value < least || value > most) throw rangeError("ERR_OUT_OF_RANGE", `value must be from ${least} to ${most}, not ${value}`);
  let rest = typeof value === "bigint" ? value : BigInt(Math.trunc(value) || 0);
  for (let i = 0; i < width; i++, rest >>= 8n) field.setUint8(littleEndian ? i : width - 1 - i, Number(rest & 0xffn));
}

// addNumberType adds readNAME and writeNAME. A type of no fixed width takes it as an argument.
function addNumberType(name, fixedWidth, read, write) {
  const widthOf = (given) => fixedWidth ?? integerOf("byteLength", given, 1, 6);
  const methods = {
    read(offset = 0, width = undefined) { return read(fieldAt(this, offset, widthOf(width))); },
    write(value, offset = 0, width = undefined) {
      write(fieldAt(this, offset, widthOf(width)), value);
      return offset + widthOf(width);
    },
  };
  for (const verb of ["read", "write"]) {
    Object.defineProperty(Buffer.prototype, verb + name, { value: methods[verb], writable: true, configurable: true });
  }
}

for (const [order, littleEndian] of [["LE", true], ["BE", false]]) {
  for (const [kind, signed] of [["Int", true], ["UInt", false], ["Uint", false]]) {
    const readBig = (field) => readInteger(field, signed, littleEndian);
    const read = (field) => Number(readBig(field));
    const write = (field, value) => writeInteger(field, signed, littleEndian, value);
    addNumberType(`${kind}8`, 1, read, write);
    addNumberType(`${kind}16${order}`, 2, read, write);
    addNumberType(`${kind}32${order}`, 4, read, write);
    addNumberType(`${kind}${order}`, undefined, read, write);
    addNumberType(`Big${kind}64${order}`, 8, readBig, write);
  }
  addNumberType(`Float${order}`, 4, (field) => field.getFloat32(0, littleEndian), (field, value) => field.setFloat32(0, value, littleEndian));
  addNumberType(`Double${order}`, 8, (field) => field.getFloat64(0, littleEndian), (field, value) => field.setFloat64(0, value, littleEndian));
}
