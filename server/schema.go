package server

import (
	"maps"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/objects"
)

// requestSchema describes a request. It allows unknown fields unless the call is strict.
func requestSchema(t reflect.Type, strict bool) *jsonschema.Schema {
	s := schemaOf(t)
	if strict {
		s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}} // This is written as false.
	}
	return s
}

// schemaOf describes a type, and allows fields that it does not have.
func schemaOf(t reflect.Type) *jsonschema.Schema {
	if t == nil {
		return &jsonschema.Schema{Type: "object"}
	}
	s, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[objects.ID](): {Type: "string", Pattern: "^[0-9a-f]{64}$"},
	}})
	if err != nil {
		panic(err) // The types are fixed, and every test makes their schemas.
	}
	eachObject(s, func(s *jsonschema.Schema) { s.AdditionalProperties = nil })
	return s
}

// replySchema requires no field, since they depend on the outcome and a failure has its own.
func replySchema(t reflect.Type) *jsonschema.Schema {
	s := schemaOf(t)
	eachObject(s, func(s *jsonschema.Schema) { s.Required = nil })
	return s
}

// toolSchema is requestSchema for a model's host, some of which refuse a list of types, or an object with no properties.
// A field that may be null may also be left out, so it loses nothing.
func toolSchema(t reflect.Type, strict bool) *jsonschema.Schema {
	s := requestSchema(t, strict)
	eachObject(s, func(s *jsonschema.Schema) {
		if types := slices.DeleteFunc(s.Types, isNull); len(types) == 1 {
			s.Type = types[0]
			s.Types = nil
		}
		ensureProperties(s)
	})
	return s
}

func isNull(name string) bool { return name == "null" }

func ensureProperties(s *jsonschema.Schema) {
	if s.Type == "object" && s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
}

// briefSchema leaves out the fields that only a program needs.
func briefSchema(t wire.BriefTool) *jsonschema.Schema {
	s := toolSchema(t.Request, t.Strict)
	for _, name := range []string{"run", "expected", "request_id", "message"} {
		if !slices.Contains(s.Required, name) {
			delete(s.Properties, name)
			s.PropertyOrder = slices.DeleteFunc(s.PropertyOrder, func(other string) bool { return other == name })
		}
	}
	return s
}

// spellOutNull writes a list of types as a choice of schemas, which says the same, and which every host takes.
func spellOutNull(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	spellOutNull(s.Items)
	for _, field := range s.Properties {
		spellOutNull(field)
	}
	if types := slices.DeleteFunc(s.Types, isNull); len(types) == 1 {
		value := *s
		value.Type = types[0]
		value.Types = nil
		ensureProperties(&value)
		*s = jsonschema.Schema{AnyOf: []*jsonschema.Schema{&value, {Type: "null"}}}
	}
	ensureProperties(s)
}

// toolReplySchema adds the warnings that any tool may give in a working directory.
func (s *Server) toolReplySchema(t reflect.Type) *jsonschema.Schema {
	reply := replySchema(t)
	if s.options.Dir != nil {
		maps.Copy(reply.Properties, schemaOf(reflect.TypeFor[wire.Warned]()).Properties)
	}
	spellOutNull(reply)
	return reply
}

func eachObject(s *jsonschema.Schema, visit func(*jsonschema.Schema)) {
	if s == nil {
		return
	}
	visit(s)
	eachObject(s.Items, visit)
	for _, field := range s.Properties {
		eachObject(field, visit)
	}
}

func hasType(s *jsonschema.Schema, name string) bool {
	return s.Type == name || slices.Contains(s.Types, name)
}
