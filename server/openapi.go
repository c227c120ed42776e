package server

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/snap/snap/internal/wire"
)

// The parts of OpenAPI 3.1 that the document uses.
type (
	apiDocument struct {
		OpenAPI    string                             `json:"openapi"`
		Info       map[string]string                  `json:"info"`
		Paths      map[string]map[string]apiOperation `json:"paths"`
		Components struct {
			Schemas         map[string]*jsonschema.Schema `json:"schemas"`
			SecuritySchemes map[string]map[string]string  `json:"securitySchemes"`
		} `json:"components"`
		Security []map[string][]string `json:"security"`
	}
	apiOperation struct {
		ID          string             `json:"operationId"`
		Description string             `json:"description"`
		Parameters  []apiParameter     `json:"parameters,omitempty"`
		RequestBody *apiBody           `json:"requestBody,omitempty"`
		Responses   map[string]apiBody `json:"responses"`
	}
	apiParameter struct {
		Name     string             `json:"name"`
		In       string             `json:"in"`
		Required bool               `json:"required"`
		Schema   *jsonschema.Schema `json:"schema"`
	}
	apiBody struct {
		Description string                                   `json:"description"`
		Content     map[string]map[string]*jsonschema.Schema `json:"content,omitempty"`
	}
)

func bodyOf(description, mediaType string, s *jsonschema.Schema) apiBody {
	return apiBody{description, map[string]map[string]*jsonschema.Schema{mediaType: {"schema": s}}}
}

func (s *Server) openAPI() apiDocument {
	d := apiDocument{
		OpenAPI: "3.1.0", Info: map[string]string{"title": "snap", "version": s.options.Version},
		Paths: map[string]map[string]apiOperation{}, Security: []map[string][]string{{"token": {}}, {}},
	}
	d.Components.Schemas = map[string]*jsonschema.Schema{"Failure": replySchema(reflect.TypeFor[wire.Failure]())}
	d.Components.SecuritySchemes = map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}}
	for _, rt := range s.routes() {
		method, path, _ := strings.Cut(strings.ReplaceAll(rt.Pattern, "...}", "}"), " ")
		if d.Paths[path] == nil {
			d.Paths[path] = map[string]apiOperation{}
		}
		d.Paths[path][strings.ToLower(method)] = rt.describe(path)
	}
	return d
}

func (rt route) describe(path string) apiOperation {
	const json, raw = "application/json", "application/octet-stream"
	o := apiOperation{ID: rt.Tool, Description: rt.Description, Responses: map[string]apiBody{
		"2XX":     {Description: "Done."},
		"default": bodyOf("A failure.", json, &jsonschema.Schema{Ref: "#/components/schemas/Failure"}),
	}}
	if rt.reply != nil {
		o.Responses["2XX"] = bodyOf("Done.", json, replySchema(rt.reply))
	}
	if rt.Tool == wire.Push.Tool {
		o.Responses["409"] = bodyOf("The label has moved.", json, replySchema(rt.reply))
	}
	request := requestSchema(rt.request, rt.Strict)
	if rt.takesJSON() {
		o.RequestBody = new(bodyOf("The request.", json, request))
		return o
	}
	if rt.uploads {
		o.RequestBody = new(bodyOf("The bytes.", raw, &jsonschema.Schema{Type: "string", Format: "binary"}))
	}
	for _, match := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(path, -1) {
		o.Parameters = append(o.Parameters, apiParameter{
			Name:     match[1],
			In:       "path",
			Required: true,
			Schema:   &jsonschema.Schema{Type: "string"},
		})
		delete(request.Properties, match[1])
	}
	for _, name := range slices.Sorted(maps.Keys(request.Properties)) {
		o.Parameters = append(o.Parameters, apiParameter{
			Name:     name,
			In:       "query",
			Required: slices.Contains(request.Required, name),
			Schema:   request.Properties[name],
		})
	}
	return o
}
