package wire

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// CheckFields refuses any of the names that is not a field of the request type.
func CheckFields(request reflect.Type, names []string) error {
	known := fieldNames(request)
	for _, name := range slices.Sorted(slices.Values(names)) {
		// encoding/json matches names in any case.
		if !slices.ContainsFunc(known, func(field string) bool { return strings.EqualFold(field, name) }) {
			return badRequest("this call has no field %.80q, so nothing was done; it takes %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// checkJSONFields is CheckFields for the names in a JSON request.
func checkJSONFields(request reflect.Type, data []byte) error {
	var fields map[string]json.RawMessage
	if err := Decode(data, &fields); err != nil {
		return err
	}
	return CheckFields(request, slices.Collect(maps.Keys(fields)))
}

// fieldNames lists a struct's fields as JSON spells them.
func fieldNames(t reflect.Type) []string {
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return names
}
