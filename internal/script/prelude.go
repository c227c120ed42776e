package script

import (
	"embed"
	"strings"
	"sync/atomic"

	"modernc.org/libc"
	js "modernc.org/libquickjs"
)

//go:embed prelude/*.js
var preludeFiles embed.FS

// preludeSource is a JavaScript function that sets up a script's globals. Its files share one
// scope, in which `call` is the only way out of the engine: that takes the name of a
// function in host.go or files.go, then primitives and Uint8Arrays.
func preludeSource() string {
	var code strings.Builder
	code.WriteString(`(call) => { "use strict";`)
	for _, name := range []string{"host", "text", "buffer", "arguments", "entries", "cp", "fs", "output", "globals"} {
		part, err := preludeFiles.ReadFile("prelude/" + name + ".js")
		if err != nil {
			panic(err) // They are part of the binary.
		}
		code.Write(part)
	}
	code.WriteString("}")
	return code.String()
}

// preludeBytecode is kept by the first engine for the rest, since parsing takes longer than most scripts.
var preludeBytecode atomic.Pointer[string]

// loadPrelude returns the prelude's function.
func (v *vm) loadPrelude() js.TJSValue {
	var compiled js.TJSValue
	if bytecode := preludeBytecode.Load(); bytecode != nil {
		p := v.cString(*bytecode)
		defer v.heap.resize(p, 0)
		compiled = js.XJS_ReadObject(v.tls, v.context, p, js.Tsize_t(len(*bytecode)), js.MJS_READ_OBJ_BYTECODE)
	} else {
		compiled = v.eval("<snap>", preludeSource(), js.MJS_EVAL_FLAG_COMPILE_ONLY)
		if p := js.XJS_WriteObject(v.tls, v.context, v.out, compiled, js.MJS_WRITE_OBJ_BYTECODE); p != 0 {
			preludeBytecode.Store(new(string(libc.GoBytes(p, int(*at[js.Tsize_t](v.out))))))
		}
	}
	return js.XJS_EvalFunction(v.tls, v.context, compiled)
}
