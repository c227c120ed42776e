package script

import (
	"context"
	"fmt"
	"strings"

	"modernc.org/quickjs"

	"github.com/snap/snap/repo"
)

const prelude = `
globalThis.console = {log: (...a) => __print(a.join(" ") + "\n")};
globalThis.fs = {writeFile: async (p, d) => { const e = __write(p, d); if (e) throw new Error(e) }};`

// evaluate runs code and returns its completion value.
func evaluate(ctx context.Context, code string, w *repo.Workspace, out *console, limits Config) (result string, err error) {
	vm, err := quickjs.NewVM()
	if err != nil {
		return "", err
	}
	defer vm.Close()
	defer context.AfterFunc(ctx, vm.Interrupt)()
	vm.SetMemoryLimit(uintptr(limits.HeapMB) << 20)
	var failure error
	_ = vm.RegisterFunc("__print", func(s string) { out.print([]byte(s)) }, false)
	_ = vm.RegisterFunc("__done", func(s string) { result = s }, false)
	_ = vm.RegisterFunc("__fail", func(s string) { failure = fmt.Errorf("%s", s) }, false)
	_ = vm.RegisterFunc("__write", func(p, d string) string {
		if err := w.WriteFile(strings.TrimPrefix(p, "/"), strings.NewReader(d)); err != nil {
			return err.Error()
		}
		return ""
	}, false)
	if _, err := vm.Eval(prelude, quickjs.EvalGlobal); err != nil {
		return "", err
	}
	const async = 1 << 7
	promise, err := vm.EvalValue(code, quickjs.EvalGlobal|async)
	if err == nil {
		defer promise.Free()
		_, err = vm.Call(`(p => { p.then(v => __done(String(v.value)), e => __fail(String(e))) })`, promise)
	}
	if err == nil {
		_, err = vm.ExecutePendingJobs()
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	} else if err != nil {
		return "", err
	}
	return result, failure
}
