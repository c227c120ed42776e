package compat

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/snap/snap/test/testenv"
)

const module = "github.com/snap/snap/"

// api lists a line for each exported name, field and method.
type api struct {
	aliases map[*types.TypeName]string // the public names of internal types
	lines   []string
}

func TestTheGoAPIKeepsItsPromises(t *testing.T) {
	testenv.DependOnSource(t)
	public := []string{module + "repo", module + "exec", module + "mount", module + "server"}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, public...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal(err)
	}
	a := api{aliases: map[*types.TypeName]string{}}
	var exported []types.Object
	for _, p := range loaded {
		for _, name := range p.Types.Scope().Names() {
			o := p.Types.Scope().Lookup(name)
			if !o.Exported() {
				continue
			}
			exported = append(exported, o)
			if n, ok := types.Unalias(o.Type()).(*types.Named); ok && isTypeName(o) {
				a.aliases[n.Obj()] = p.Name + "." + name
			}
		}
	}
	for _, o := range exported {
		a.describe(o)
	}
	testenv.Promised(t, "go", a.lines)
}

func isTypeName(o types.Object) bool {
	_, ok := o.(*types.TypeName)
	return ok
}

func (a *api) describe(o types.Object) {
	name := o.Pkg().Name() + "." + o.Name()
	switch o := o.(type) {
	case *types.Const:
		a.add("const %s %s = %s", name, a.spell(o.Type()), o.Val().ExactString())
	case *types.Var:
		a.add("var %s %s", name, a.spell(o.Type()))
	case *types.Func:
		a.add("func %s %s", name, a.spell(o.Type()))
	case *types.TypeName:
		if fields, ok := o.Type().Underlying().(*types.Struct); ok {
			a.add("type %s struct", name)
			a.fields(name, fields)
		} else {
			a.add("type %s %s", name, a.spell(o.Type().Underlying()))
		}
		// Other structs must stay free to gain a slice.
		if slices.Contains([]string{"Revision", "Entry", "Blob", "Tally"}, o.Name()) && types.Comparable(o.Type()) {
			a.add("type %s is comparable", name)
		}
		byValue := types.NewMethodSet(o.Type())
		for m := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
			receiver := "*" + name
			if byValue.Lookup(m.Obj().Pkg(), m.Obj().Name()) != nil {
				receiver = name
			}
			if m.Obj().Exported() {
				a.add("method (%s) %s %s", receiver, m.Obj().Name(), a.spell(m.Type()))
			}
		}
	}
}

func (a *api) fields(owner string, s *types.Struct) {
	for f := range s.Fields() {
		if f.Exported() {
			a.add("field %s.%s %s", owner, f.Name(), a.spell(f.Type()))
		}
		if promoted, ok := f.Type().Underlying().(*types.Struct); ok && f.Embedded() {
			a.fields(owner, promoted)
		}
	}
}

// add leaves out what mentions a type of snap's that has no public name, which is not
// promised. Only such a type is spelled with its package's whole path.
func (a *api) add(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !strings.Contains(line, module) {
		a.lines = append(a.lines, line)
	}
}

// spell writes a type with no names of parameters, which are free to change.
func (a *api) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		name, ok := a.aliases[t.Obj()]
		if !ok {
			name = t.Obj().Name()
			if p := t.Obj().Pkg(); p != nil {
				name = p.Path() + "." + name
			}
		}
		for argument := range t.TypeArgs().Types() {
			name += "[" + a.spell(argument) + "]"
		}
		return name
	case *types.Pointer:
		return "*" + a.spell(t.Elem())
	case *types.Slice:
		return "[]" + a.spell(t.Elem())
	case *types.Map:
		return "map[" + a.spell(t.Key()) + "]" + a.spell(t.Elem())
	case *types.Signature:
		parameters := a.tuple(t.Params())
		if t.Variadic() {
			parameters += "..."
		}
		return "func(" + parameters + ") (" + a.tuple(t.Results()) + ")"
	default:
		return t.String()
	}
}

func (a *api) tuple(t *types.Tuple) string {
	var parts []string
	for v := range t.Variables() {
		parts = append(parts, a.spell(v.Type()))
	}
	return strings.Join(parts, ", ")
}
