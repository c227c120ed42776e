package script

import (
	"context"
	"fmt"
	"sync"
	"unsafe"

	"modernc.org/libc"
	js "modernc.org/libquickjs"
	"modernc.org/memory"
)

// The engine calls these as C functions, which cannot be closures, so they find their vm by its thread.
var vms sync.Map // from *libc.TLS to *vm

func vmOf(tls *libc.TLS) *vm {
	v, _ := vms.Load(tls)
	return v.(*vm)
}

// cFunc is the C pointer to a top-level function.
func cFunc(f any) uintptr { return (*[2]uintptr)(unsafe.Pointer(&f))[1] }

// at is the C object at an address, which is outside Go's heap.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// address is the object that a value refers to.
func address(v js.TJSValue) uintptr { return *(*uintptr)(unsafe.Pointer(&v)) }

func onMalloc(tls *libc.TLS, state uintptr, size js.Tsize_t) uintptr {
	return onRealloc(tls, state, 0, size)
}

func onFree(tls *libc.TLS, state, block uintptr) { onRealloc(tls, state, block, 0) }

func onRealloc(tls *libc.TLS, state, block uintptr, size js.Tsize_t) uintptr {
	if block == 0 && size == 0 {
		return 0
	}
	block, used := vmOf(tls).heap.resize(block, size)
	at[js.TJSMallocState](state).Fmalloc_size = js.Tsize_t(used) // which paces the engine's collector
	return block
}

func onUsableSize(_ *libc.TLS, block uintptr) js.Tsize_t {
	return js.Tsize_t(memory.UintptrUsableSize(block))
}

// pollEvery is how many calls and jumps pass between polls. The engine's own
// 10,000 would let the stack reach its full depth unmeasured.
const pollEvery = 64

func onPoll(tls *libc.TLS, _, _ uintptr) int32 {
	v := vmOf(tls)
	v.haltIfDone()
	at[js.TJSContext](v.context).Finterrupt_counter = pollEvery
	depth := tls.StackSlots()
	v.measuredAt = min(v.measuredAt, depth)
	if depth >= v.measuredAt+pollEvery/2 {
		v.measuredAt = depth
		if v.stackBytes() > maxStackBytes {
			halt(fmt.Errorf("stack overflow: the variables of the calls under way passed %d MiB", maxStackBytes>>20))
		}
	}
	return 0
}

// maxStackBytes bounds the variables on the stack. They lie outside the heap, and the
// engine limits only the number of calls, though one may have megabytes of them.
const maxStackBytes = 32 << 20

func (v *vm) stackBytes() (total int) {
	for p := at[js.TJSRuntime](v.runtime).Fcurrent_stack_frame; p != 0; p = at[js.TJSStackFrame](p).Fprev_frame {
		frame := at[js.TJSStackFrame](p)
		values := int(frame.Farg_count)
		if js.XJS_GetClassID(v.tls, frame.Fcur_func) == js.EJS_CLASS_BYTECODE_FUNCTION {
			code := *(**js.TJSFunctionBytecode)(unsafe.Pointer(&at[js.TJSObject](address(frame.Fcur_func)).Fu))
			values += int(code.Fvar_count) + int(code.Fstack_size)
		}
		total += values * valueSize
	}
	return total
}

func (v *vm) haltIfDone() {
	if v.ctx.Err() != nil {
		halt(context.Cause(v.ctx))
	}
}

func onRejection(tls *libc.TLS, _ uintptr, promise, _ js.TJSValue, handled js.TBOOL, _ uintptr) {
	v := vmOf(tls)
	if handled == 0 {
		v.rejections++
		v.unhandled[address(promise)] = rejection{js.XDupValue(tls, v.context, promise), v.rejections}
	} else if r, ok := v.unhandled[address(promise)]; ok {
		delete(v.unhandled, address(promise))
		js.XFreeValue(tls, v.context, r.promise)
	}
}

// onCall is the prelude's `call`. It throws an error of the host as a plain object.
func onCall(tls *libc.TLS, _ uintptr, _ js.TJSValue, argc int32, argv uintptr) js.TJSValue {
	v := vmOf(tls)
	var args [1 + len(arguments{})][]byte
	for i, arg := range unsafe.Slice(at[js.TJSValue](argv), min(int(argc), len(args))) {
		bytes, release := v.borrow(arg)
		if release == nil {
			return js.TJSValue{Ftag: js.EJS_TAG_EXCEPTION}
		}
		defer release()
		args[i] = bytes
	}
	reply, err := v.callHost(string(args[0]), arguments(args[1:]))
	if err != nil {
		return js.XJS_Throw(tls, v.context, v.value(thrownFor(err)))
	}
	return v.value(reply)
}

func (v *vm) callHost(name string, args arguments) (any, error) {
	v.heap.mu.Lock()
	defer v.heap.mu.Unlock()
	v.haltIfDone()
	reply, err := v.host(v.ctx, name, args)
	v.haltIfDone() // A call that was cut short is no error for the script to catch.
	return reply, err
}
