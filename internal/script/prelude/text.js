// Text and bytes: Node's encodings, TextEncoder and TextDecoder.

const encodings = {
  __proto__: null,
  utf8: "utf8", "utf-8": "utf8", hex: "hex", base64: "base64", base64url: "base64url", latin1: "latin1", binary: "latin1", ascii: "ascii",
  utf16le: "utf16le", "utf-16le": "utf16le", ucs2: "utf16le", "ucs-2": "utf16le",
};

const findEncoding = (name) => encodings[String(name).toLowerCase()];

function bytesOf(data) {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw wrongType("data", "a string, a typed array or an ArrayBuffer", data);
}

// encode returns an ArrayBuffer. UTF-16 stays in the engine, since it may hold lone surrogates.
function encode(text, encoding) {
  if (encoding !== "utf16le") return call("encode", text.toWellFormed(), encoding);
  const units = new DataView(new ArrayBuffer(2 * text.length));
  for (let i = 0; i < text.length; i++) units.setUint16(2 * i, text.charCodeAt(i), true);
  return units.buffer;
}

function decode(bytes, encoding) {
  if (encoding !== "utf16le") return call("decode", bytes, encoding);
  const units = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let text = "";
  for (let at = 0; at + 1 < bytes.length; at += 2) text += String.fromCharCode(units.getUint16(at, true));
  return text;
}

class TextEncoder {
  get encoding() { return "utf-8"; }
  encode(text = "") { return new Uint8Array(encode(String(text), "utf8")); }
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
    if (findEncoding(label) !== "utf8") throw unsupported(`the encoding ${label} in TextDecoder`);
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
