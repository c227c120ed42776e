package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/script"
	"github.com/snap/snap/repo"
)

// Service is what operations work on.
type Service struct {
	Store *repo.Store
	// Dir, if set, is a working directory of Store that is kept in step with its label.
	Dir     *repo.Dir
	Scripts *script.Runner
	// Run groups the calls that name none. If it is empty, each change is a run of its own.
	Run string

	inStep sync.Mutex
}

// Effect is the most that an operation does to a store.
type Effect int

// The effects. Even what is overwritten stays in history.
const (
	Reads Effect = iota
	Adds
	Overwrites
)

// Route describes an operation to every surface.
type Route struct {
	Tool        string
	Pattern     string // for HTTP: a method, a space and a path
	Effect      Effect
	Description string
	// Strict is set if the call refuses fields that it does not know. Ignoring one,
	// such as a misspelt label, would make a change that nobody asked for.
	Strict bool
}

// Endpoint is an [Operation] of any type.
type Endpoint interface {
	Describe() (route Route, request, reply reflect.Type)
	// Invoke takes a request in JSON, and gives the reply with its HTTP status.
	Invoke(ctx context.Context, s *Service, request []byte) (reply json.RawMessage, status int, err error)
}

// Operation is one call, the same over HTTP, MCP and `snap fs`.
type Operation[Request, Reply any] struct {
	Route
	call func(*Service, context.Context, Request) (Reply, error)
}

func operation[Request, Reply any](tool, pattern string, effect Effect, call func(*Service, context.Context, Request) (Reply, error), description string) Operation[Request, Reply] {
	return Operation[Request, Reply]{Route: Route{Tool: tool, Pattern: pattern, Effect: effect, Description: description}, call: call}
}

// strict is operation for a call that refuses unknown fields.
func strict[Request, Reply any](tool, pattern string, effect Effect, call func(*Service, context.Context, Request) (Reply, error), description string) Operation[Request, Reply] {
	o := operation(tool, pattern, effect, call, description)
	o.Strict = true
	return o
}

// Call carries the operation out.
func (o Operation[Request, Reply]) Call(ctx context.Context, s *Service, r Request) (Reply, error) {
	reply, _, err := o.callInStep(ctx, s, r)
	return reply, err
}

// callInStep keeps the service's working directory, if it has one, in step with the call.
func (o Operation[Request, Reply]) callInStep(ctx context.Context, s *Service, r Request) (reply Reply, warned Warned, err error) {
	if s.Dir == nil || strings.Contains(o.Tool, "execution") { // Looking at a script's progress touches no label.
		reply, err = o.call(s, ctx, r)
		return reply, Warned{}, err
	}
	s.inStep.Lock()
	defer s.inStep.Unlock()
	if _, isRevert := any(r).(revertRequest); isRevert { // It keeps the directory in step by itself.
		reply, err = o.call(s, ctx, r)
		return reply, warningsOf(any(reply).(revertReply).updates), fault.Public(err)
	}
	updates, err := s.Dir.InStep(ctx, o.Tool, o.Effect == Reads, func() (err error) {
		reply, err = o.call(s, ctx, r)
		return err
	})
	return reply, warningsOf(updates), fault.Public(err)
}

// Describe implements [Endpoint].
func (o Operation[Request, Reply]) Describe() (Route, reflect.Type, reflect.Type) {
	return o.Route, reflect.TypeFor[Request](), reflect.TypeFor[Reply]()
}

// decodeAndCall carries out a request in JSON. A failure holds the warnings.
func (o Operation[Request, Reply]) decodeAndCall(ctx context.Context, s *Service, request []byte) (reply Reply, warned Warned, err error) {
	if o.Strict {
		if err := checkJSONFields(reflect.TypeFor[Request](), request); err != nil {
			return reply, warned, err
		}
	}
	var r Request
	if err := Decode(request, &r); err != nil {
		return reply, warned, err
	}
	reply, warned, err = o.callInStep(ctx, s, r)
	if err != nil {
		return reply, warned, warnedError{error: err, Warned: warned}
	}
	return reply, warned, nil
}

// Invoke implements [Endpoint].
func (o Operation[Request, Reply]) Invoke(ctx context.Context, s *Service, request []byte) (json.RawMessage, int, error) {
	reply, warned, err := o.decodeAndCall(ctx, s, request)
	if err != nil {
		return nil, 0, err
	}
	status := http.StatusOK
	switch reply := any(reply).(type) {
	case script.Started:
		status = http.StatusAccepted
	case script.Cancelled:
		if !reply.OK {
			status = http.StatusBadRequest
		}
	case PushReply:
		if reply.Status == Rejected {
			status = http.StatusConflict
		}
	}
	return warned.addTo(Encode(reply)), status, nil
}

// Decode reads a request. Nothing at all is an empty one.
func Decode[Request any](data []byte, into *Request) error {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if len(data) == 0 {
		return nil
	}
	err := json.Unmarshal(data, into)
	if err == nil {
		return nil
	}
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return badRequest("the request is not valid JSON: %v", err)
	}
	if wrong.Field == "" {
		return badRequest("the request must be a JSON object")
	}
	field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
	return badRequest("%s cannot be this JSON %s", field, wrong.Value)
}

// Encode writes a reply as JSON. It panics on a type that has no JSON form, which no reply is.
func Encode[Reply any](reply Reply) json.RawMessage {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(reply); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

// ofScripts makes a method of the runner one of the service.
func ofScripts[Request, Reply any](call func(*script.Runner, context.Context, Request) (Reply, error)) func(*Service, context.Context, Request) (Reply, error) {
	return func(s *Service, ctx context.Context, r Request) (Reply, error) { return call(s.Scripts, ctx, r) }
}
