// The console, and how a script's value or failure is reported.

function describe(error) {
  const frames = String(error.stack ?? "").split("\n").filter((line) => line && !line.includes("<snap>"));
  return [String(error), ...frames.slice(0, 10)].join("\n");
}

function plain(key, value) {
  if (this[key] instanceof Buffer) return Array.from(this[key]); // Like any other Uint8Array, whatever its toJSON gives.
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
