package server

import (
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/snap/snap/internal/objects"
)

// requestSchema describes a request. Unknown fields are ignored, so it allows them.
func requestSchema(t reflect.Type) *jsonschema.Schema {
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
	s := requestSchema(t)
	eachObject(s, func(s *jsonschema.Schema) { s.Required = nil })
	return s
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
