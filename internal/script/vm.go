package script

import (
	"context"
	_ "embed" // for the JavaScript
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
	"unsafe"

	"modernc.org/libc"
	js "modernc.org/libquickjs"
)

//go:embed guards.js
var guards string

const (
	valueSize = int(unsafe.Sizeof(js.TJSValue{}))
	// stackSlots is about one for each call in JavaScript. The engine recurses on Go's stack,
	// whose overflow is fatal, and this many take at most 64 MiB of the 1 GB allowed.
	stackSlots = 5000
	// grace is how long an engine has to notice that it must stop, before it is frozen.
	grace = 100 * time.Millisecond
)

// vm is a QuickJS engine that runs one script. It drives the C interface, because the
// wrapper modernc.org/quickjs passes no bytes and takes no allocator. Values
// made once are never freed: they go with the heap.
type vm struct {
	ctx  context.Context
	host func(ctx context.Context, name string, args arguments) (any, error)
	heap heap

	tls              *libc.TLS
	runtime, context uintptr
	out              uintptr // room for what C functions return by pointer
	measuredAt       int     // the depth at which the stack was last measured

	unhandled  map[uintptr]rejection
	rejections int
}

type rejection struct {
	promise js.TJSValue
	order   int
}

// halted unwinds the engine. No script can catch it.
type halted struct{ err error }

func halt(err error) { panic(halted{err}) }

// runVM runs code until it has nothing left to do. Its outcome goes to host, from the prelude.
func runVM(ctx context.Context, code string, heapBytes int, host func(context.Context, string, arguments) (any, error)) (err error) {
	v := &vm{
		ctx: ctx, host: host, heap: heap{limit: heapBytes, watched: map[uintptr]int{}},
		tls: libc.NewTLS(), unhandled: map[uintptr]rejection{},
	}
	vms.Store(v.tls, v)
	defer v.close()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, v.heap.freeze) })()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch p := recover().(type) {
		case nil:
		case halted:
			err = p.err
		default:
			if ctx.Err() != nil { // This is the fault that freeze provokes.
				err = context.Cause(ctx)
			} else {
				err = fmt.Errorf("the JavaScript engine failed: %v", p)
			}
		}
	}()
	v.open()
	v.run(code)
	return nil
}

func (v *vm) open() {
	v.out, _ = v.heap.resize(0, uint64(unsafe.Sizeof(js.TJSMallocFunctions{})))
	*at[js.TJSMallocFunctions](v.out) = js.TJSMallocFunctions{
		Fjs_malloc: cFunc(onMalloc), Fjs_free: cFunc(onFree), Fjs_realloc: cFunc(onRealloc), Fjs_malloc_usable_size: cFunc(onUsableSize),
	}
	v.runtime = js.XJS_NewRuntime2(v.tls, v.out, 0)
	v.context = js.XJS_NewContext(v.tls, v.runtime)
	js.XJS_SetMaxStackSize(v.tls, v.runtime, stackSlots)
	js.XJS_SetInterruptHandler(v.tls, v.runtime, cFunc(onPoll), 0)
	js.XJS_SetHostPromiseRejectionTracker(v.tls, v.runtime, cFunc(onRejection), 0)
	v.heap.inUse = true
}

func (v *vm) close() {
	vms.Delete(v.tls)
	v.heap.close()
	v.tls.Close()
}

func (v *vm) run(code string) {
	if v.eval("<snap>", guards, 0).Ftag == js.EJS_TAG_EXCEPTION {
		halt(errors.New("the JavaScript engine failed to start"))
	}
	call := js.XJS_NewCFunction2(v.tls, v.context, cFunc(onCall), 0, 0, js.EJS_CFUNC_generic, 0)
	hooks := v.call(v.loadPrelude(), call)
	settle := js.XJS_GetPropertyUint32(v.tls, v.context, hooks, 0)
	fail := js.XJS_GetPropertyUint32(v.tls, v.context, hooks, 1)

	if promise := v.eval("script.js", code, js.MJS_EVAL_FLAG_ASYNC); promise.Ftag == js.EJS_TAG_EXCEPTION {
		v.call(fail, js.XJS_GetException(v.tls, v.context))
	} else {
		v.call(settle, promise)
	}
	for js.XJS_IsJobPending(v.tls, v.runtime) != 0 {
		v.haltIfDone()
		if js.XJS_ExecutePendingJob(v.tls, v.runtime, v.out) < 0 {
			v.call(fail, js.XJS_GetException(v.tls, v.context))
		}
	}
	// As in Node, a failure that nothing awaited is not passed over.
	var first rejection
	for _, r := range v.unhandled {
		if first.order == 0 || r.order < first.order {
			first = r
		}
	}
	if first.order != 0 {
		v.call(fail, js.XJS_PromiseResult(v.tls, v.context, first.promise))
	}
}

func (v *vm) eval(name, code string, flags int32) js.TJSValue {
	return js.XJS_Eval(v.tls, v.context, v.cString(code), js.Tsize_t(len(code)), v.cString(name), flags)
}

// call calls a function of the prelude, which throws only if the script has broken the built-ins that it uses.
func (v *vm) call(f, arg js.TJSValue) js.TJSValue {
	argv := v.tls.Alloc(valueSize)
	defer v.tls.Free(valueSize)
	*at[js.TJSValue](argv) = arg
	result := js.XJS_Call(v.tls, v.context, f, js.TJSValue{Ftag: js.EJS_TAG_UNDEFINED}, 1, argv)
	if result.Ftag == js.EJS_TAG_EXCEPTION {
		halt(errors.New("the script ended with a value that cannot be shown"))
	}
	return result
}

func (v *vm) cString(s string) uintptr {
	p, _ := v.heap.resize(0, uint64(len(s)+1))
	bytes := libc.GoBytes(p, len(s)+1)
	bytes[copy(bytes, s)] = 0
	return p
}

// value makes an ArrayBuffer of bytes and a string of a string. Anything else goes by way of JSON.
func (v *vm) value(x any) js.TJSValue {
	switch x := x.(type) {
	case nil:
		return js.TJSValue{Ftag: js.EJS_TAG_UNDEFINED}
	case []byte:
		buffer := js.XJS_NewArrayBufferCopy(v.tls, v.context, 0, js.Tsize_t(len(x)))
		if buffer.Ftag != js.EJS_TAG_EXCEPTION {
			copy(libc.GoBytes(js.XJS_GetArrayBuffer(v.tls, v.context, v.out, buffer), len(x)), x)
		}
		return buffer
	case string:
		p := v.cString(x)
		defer v.heap.resize(p, 0)
		return js.XJS_NewStringLen(v.tls, v.context, p, js.Tsize_t(len(x)))
	}
	text, err := json.Marshal(x)
	if err != nil {
		halt(err)
	}
	p := v.cString(string(text))
	defer v.heap.resize(p, 0)
	return js.XJS_ParseJSON(v.tls, v.context, p, js.Tsize_t(len(text)), p+uintptr(len(text)))
}

// borrow returns the bytes of a typed array in place, or of a primitive as UTF-8,
// without running any of the script. If that throws, release is nil.
func (v *vm) borrow(x js.TJSValue) (bytes []byte, release func()) {
	sizes := at[[3]js.Tsize_t](v.out)
	if x.Ftag != js.EJS_TAG_OBJECT {
		p := js.XJS_ToCStringLen2(v.tls, v.context, v.out, x, 0)
		if p == 0 {
			return nil, nil
		}
		return libc.GoBytes(p, int(sizes[0])), func() { js.XJS_FreeCString(v.tls, v.context, p) }
	}
	const word = unsafe.Sizeof(sizes[0])
	buffer := js.XJS_GetTypedArrayBuffer(v.tls, v.context, x, v.out, v.out+word, 0)
	if buffer.Ftag == js.EJS_TAG_EXCEPTION {
		return nil, nil
	}
	p := js.XJS_GetArrayBuffer(v.tls, v.context, v.out+2*word, buffer)
	js.XFreeValue(v.tls, v.context, buffer) // x still holds it
	if p == 0 {
		return nil, nil
	}
	return libc.GoBytes(p, int(sizes[2]))[sizes[0]:][:sizes[1]], func() {}
}
