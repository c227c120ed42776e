package script

import (
	"strings"
	"testing"
	"time"
)

func TestEndlessScriptsTimeOut(t *testing.T) {
	f := newFixture(t, Config{Timeout: 60 * time.Millisecond})
	for _, code := range []string{
		`for (;;) {}`,
		`for (;;) try { for (;;) {} } catch {} finally { continue }`,
		`/(a+)+$/.test("a".repeat(80) + "b")`,
		`for (;;) await 0`,
		`(function again() { Promise.resolve().then(again) })()`,
		`({ toJSON() { for (;;) {} } })`,
		`const s = await fs.createWriteStream("f"), b = new Uint8Array(100); for (;;) await s.write(b)`,
		// These stay inside one built-in function.
		`Array.prototype.includes.call({length: 2 ** 53 - 1}, 1)`,
		`Array.prototype.reverse.call({length: 2 ** 53 - 1})`,
		`new Array(2 ** 32 - 1).lastIndexOf(1)`,
		`"a".repeat(4e6).indexOf("a".repeat(2e6) + "b")`,
	} {
		f.wantEnd(code, TimedOut, "timed out after 60ms")
	}
}

func TestRunawayAllocationFails(t *testing.T) {
	f := newFixture(t, Config{HeapMB: 8})
	for _, code := range []string{
		`const a = []; for (;;) a.push({n: a.length})`,
		`const a = []; for (;;) try { a.push(new Uint8Array(1e6)) } catch {}`,
		`new ArrayBuffer(2 ** 31 - 1)`,
		`new SharedArrayBuffer(2 ** 30)`,
		`"x".repeat(2 ** 29)`,
		`for (;;) Promise.reject(1)`,
		`/(?:a|b)*c/.test("ab".repeat(1e6))`,
	} {
		f.wantEnd(code, Failed, "limit of 8 MiB")
	}
	f.wantResult("", `for (let i = 0; i < 500; i++) { const o = {b: new Uint8Array(1e5)}; o.o = o } "cycles are collected"`, "cycles are collected")
	f.wantResult("", `const b = new Uint8Array(1e5);
		for (let i = 0; i < 200; i++) { await fs.writeFile("f", i % 2 ? b.slice() : "é".repeat(5e4)); await fs.readFile("f", i % 3 ? null : "utf8") }
		"calls leak nothing"`, "calls leak nothing")
}

// The engine recurses on Go's stack, so any of these that it did not stop would end the test binary.
func TestDeepRecursionFails(t *testing.T) {
	f := newFixture(t, Config{})
	const nest = `let o = []; for (let i = 0; i < 5e4; i++) o = [o]; `
	for _, code := range []string{
		`(function f() { f() })()`,
		`await (async function f() { await f() })()`,
		`[...(function* g() { yield* g() })()]`,
		`({ get x() { return this.x } }).x`,
		`(function f() { [1, 2].sort(f) })()`,
		`(function f() { eval("f()") })()`,
		`let p = {}; for (let i = 0; i < 5e4; i++) p = new Proxy(p, {}); p.x`,
		`let b = Object, {bind} = b; for (let i = 0; i < 2e4; i++) b = Object.setPrototypeOf(bind.call(b), null); ({}) instanceof b`,
		`let p = Object; for (let i = 0; i < 2e4; i++) p = new Proxy(p, {}); 1`,
		`let p = Object; for (let i = 0; i < 2e4; i++) p = Proxy.revocable(p, {}).proxy; 1`,
		`let it = [1].values(); for (let i = 0; i < 2e4; i++) it = it.drop(0); it.next()`,
		`let it = [1].values(); for (let i = 0; i < 2e4; i++) it = Iterator.concat(it); it.next()`,
		`let it = [1].values(); for (let i = 0; i < 2e4; i++) it = Iterator.from(Object.setPrototypeOf(it, {next: it.next})); it.next()`,
		nest + `JSON.stringify(o)`,
		nest + `o.flat(Infinity)`,
		nest + `String(o)`,
		nest + `o`,
		`JSON.parse("[".repeat(1e6))`,
		`new RegExp("(?:".repeat(1e6))`,
		`new RegExp("[".repeat(1e6), "v")`,
		`globalThis.f = new Function("var " + Array.from({length: 1e4}, (_, i) => "v" + i) + "; f()"); f()`,
	} {
		f.wantEnd(code, Failed, "stack overflow")
	}
	for _, opening := range []string{"(", "[", "{", "!", "a=", "a=>", "a?a:", "2**", "new ", "if(a)", "`${", "function f(){", "class a extends "} {
		f.wantEnd(strings.Repeat(opening, 20_000), Failed, "SyntaxError")
	}
	f.wantResult("", `let o; for (let i = 0; i < 3e5; i++) o = {o}; o = null; "freed"`, "freed")
	f.wantResult("", `[...Iterator.concat([1, 2], [3]).map(n => n * 2).drop(1)]`, "[4,6]")
	f.wantResult("", `new Proxy(Math.max.bind(null, 7), {})(1) + Proxy.revocable({a: 1}, {}).proxy.a`, "8")
	f.wantEnd(`new RegExp("[" + "\\q{".repeat(1e6), "v")`, Failed, "SyntaxError")
	f.wantResult("", `(function f(n) { return n && 1 + f(n - 1) })(3000)`, "3000")
}

func TestOtherLimits(t *testing.T) {
	f := newFixture(t, Config{ResultBytes: 10, ReadBytes: 4, Streams: 2, Entries: 5})
	f.wantEnd(`await new Promise(() => {})`, Failed, "nothing is left to settle")
	f.wantEnd(`"x".repeat(11)`, Failed, "the limit is 10")
	f.wantEnd(`await fs.writeFile("f", "12345"); await fs.readFile("f")`, Failed, "EFBIG")
	f.wantEnd(`for (const p of "abc") await fs.createWriteStream(p)`, Failed, "EMFILE")
	f.wantEnd(`for (const p of "abcdef") await fs.writeFile(p, "")`, Failed, "ENOSPC")
	f.wantEnd(`await fs.writeFile("a/b/c/d/e/f", "")`, Failed, "ENOSPC")
	f.wantResult("", `for (const p of "abcdeabcde") await (await fs.createWriteStream(p)).close(); 1`, "1")
}

func TestNothingOfTheHost(t *testing.T) {
	f := newFixture(t, Config{})
	f.wantResult("", `["std", "os", "process", "require", "fetch", "call", "print", "scriptArgs"].filter(n => n in globalThis)`, "[]")
	f.wantEnd(`await import("os")`, Failed, "could not load module")
	f.wantEnd(`await import("./prelude.js")`, Failed, "could not load module")
	f.wantEnd(`await fs.readFile("prelude.js")`, Failed, "ENOENT")
	f.wantEnd(`Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)`, Failed, "Error")
}
