package script

import (
	"embed"
	"strings"
	"sync"
)

//go:embed prelude/*.js
var preludeFiles embed.FS

// prelude is a JavaScript function that sets up a script's globals. Its files share one
// scope, in which `call` is the only way out of the engine: that takes the name of a
// function in host.go or files.go, then primitives and Uint8Arrays.
var prelude = sync.OnceValue(func() string {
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
})
