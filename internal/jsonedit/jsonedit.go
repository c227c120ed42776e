// Package jsonedit adds items to the lists in a JSON file and takes them out again, and keeps every other byte.
// The file may have comments, trailing commas, CRLF and a byte-order mark.
package jsonedit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const byteOrderMark = "\ufeff"

// File is a JSON object with its spelling.
type File struct {
	mark      string
	root      hujson.Value
	eol, step string // The line end, and one level of indentation.
}

// Parse takes a text with nothing in it for an empty object.
func Parse(text []byte) (*File, error) {
	f := &File{eol: "\n", step: "  "}
	if rest, found := bytes.CutPrefix(text, []byte(byteOrderMark)); found {
		f.mark = byteOrderMark
		text = rest
	}
	if bytes.Contains(text, []byte("\r\n")) {
		f.eol = "\r\n"
	}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}" + f.eol)
	}
	var err error
	f.root, err = hujson.Parse(text)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	root, isObject := f.root.Value.(*hujson.Object)
	if !isObject {
		return nil, errors.New("it is not a JSON object")
	}
	if len(root.Members) > 0 {
		_, indent := splitLastLine(root.Members[0].Name.BeforeExtra)
		f.step = cmp.Or(strings.TrimLeft(indent, "\r\n"), f.step)
	}
	return f, nil
}

// Bytes is the file as it now is.
func (f *File) Bytes() []byte { return append([]byte(f.mark), f.root.Pack()...) }

// Decode reads the value at a path of names, and leaves into as it is if there is none.
func Decode[T any](f *File, into *T, path ...string) error {
	v := f.find(path)
	if v == nil {
		return nil
	}
	return json.Unmarshal(standard(*v), into)
}

func standard(v hujson.Value) []byte {
	v = v.Clone()
	v.Minimize()
	return v.Pack()
}

// Has reports whether there is a value at a path.
func (f *File) Has(path ...string) bool { return f.find(path) != nil }

// IsEmpty reports whether the value at a path is an object or a list with nothing in it, not even a comment.
func (f *File) IsEmpty(path ...string) bool {
	v := f.find(path)
	if v == nil {
		return false
	}
	bare := strings.Join(strings.Fields(hujson.Value{Value: v.Value}.String()), "")
	return bare == "{}" || bare == "[]"
}

func (f *File) find(path []string) *hujson.Value {
	v := &f.root
	for _, name := range path {
		object, isObject := v.Value.(*hujson.Object)
		if !isObject || indexOf(object, name) < 0 {
			return nil
		}
		v = &object.Members[indexOf(object, name)].Value
	}
	return v
}

// indexOf finds the last member of a name, which is the one that counts.
func indexOf(object *hujson.Object, name string) int {
	for i, m := range slices.Backward(object.Members) {
		if literal, ok := m.Name.Value.(hujson.Literal); ok && literal.String() == name {
			return i
		}
	}
	return -1
}

// Add gives an object a last member, whose value is JSON. The last of path is its name.
func (f *File) Add(value string, path ...string) error {
	parent, name := path[:len(path)-1], path[len(path)-1]
	object, err := containerAt[*hujson.Object](f, parent, "an object")
	if err != nil {
		return err
	}
	member := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}}
	member.Value, err = hujson.Parse([]byte(" " + value))
	if err != nil {
		return err
	}
	var last *hujson.Value
	if n := len(object.Members); n > 0 {
		last = &object.Members[n-1].Value
	}
	member.Name.BeforeExtra = f.makeRoom(last, &member.Value, &object.AfterExtra, len(path))
	object.Members = append(object.Members, member)
	return nil
}

// Append gives the list at a path a last item, which is JSON.
func (f *File) Append(item string, path ...string) error {
	list, err := containerAt[*hujson.Array](f, path, "a list")
	if err != nil {
		return err
	}
	element, err := hujson.Parse([]byte(item))
	if err != nil {
		return err
	}
	var last *hujson.Value
	if n := len(list.Elements); n > 0 {
		last = &list.Elements[n-1]
	}
	element.BeforeExtra = f.makeRoom(last, &element, &list.AfterExtra, len(path)+1)
	list.Elements = append(list.Elements, element)
	return nil
}

func containerAt[T hujson.ValueTrimmed](f *File, path []string, kind string) (container T, err error) {
	if v := f.find(path); v != nil {
		if found, ok := v.Value.(T); ok {
			return found, nil
		}
	}
	return container, fmt.Errorf("%s is not %s", strings.Join(path, "."), kind)
}

// makeRoom returns what goes before a new last value. A comment after the old one stays on its line, and a trailing comma stays trailing.
func (f *File) makeRoom(last, next *hujson.Value, tail *hujson.Extra, depth int) hujson.Extra {
	comments, closing := splitLastLine(*tail)
	if last == nil && len(*tail) == 0 {
		closing = f.eol + strings.Repeat(f.step, depth-1)
	}
	if last != nil && last.AfterExtra != nil {
		next.AfterExtra = hujson.Extra{}
	}
	*tail = hujson.Extra(closing)
	return hujson.Extra(comments + f.eol + strings.Repeat(f.step, depth))
}

// splitLastLine cuts off the last line end and the indentation after it, if nothing else follows.
func splitLastLine(extra hujson.Extra) (before, lastLine string) {
	text := string(extra)
	before, found := strings.CutSuffix(strings.TrimRight(text, " \t"), "\n")
	if !found {
		return text, ""
	}
	before = strings.TrimSuffix(before, "\r")
	return before, text[len(before):]
}

// Delete undoes [File.Add].
func (f *File) Delete(path ...string) {
	object, err := containerAt[*hujson.Object](f, path[:len(path)-1], "an object")
	if err != nil {
		return
	}
	i := indexOf(object, path[len(path)-1])
	if i < 0 {
		return
	}
	gone := object.Members[i]
	object.Members = slices.Delete(object.Members, i, i+1)
	switch {
	case i < len(object.Members):
		keepComments(gone.Name.BeforeExtra, &object.Members[i].Name.BeforeExtra)
	case i > 0:
		closeUp(gone.Name.BeforeExtra, gone.Value, &object.Members[i-1].Value, &object.AfterExtra)
	default:
		closeUp(gone.Name.BeforeExtra, gone.Value, nil, &object.AfterExtra)
	}
}

// Remove undoes [File.Append] for each item that matches, which it is given as plain JSON.
func (f *File) Remove(matches func(item []byte) bool, path ...string) {
	list, err := containerAt[*hujson.Array](f, path, "a list")
	if err != nil {
		return
	}
	for i := len(list.Elements) - 1; i >= 0; i-- {
		gone := list.Elements[i]
		if !matches(standard(gone)) {
			continue
		}
		list.Elements = slices.Delete(list.Elements, i, i+1)
		switch {
		case i < len(list.Elements):
			keepComments(gone.BeforeExtra, &list.Elements[i].BeforeExtra)
		case i > 0:
			closeUp(gone.BeforeExtra, gone, &list.Elements[i-1], &list.AfterExtra)
		default:
			closeUp(gone.BeforeExtra, gone, nil, &list.AfterExtra)
		}
	}
}

// keepComments moves those from before a value that has gone to what followed it.
func keepComments(from hujson.Extra, to *hujson.Extra) {
	comments, lastLine := splitLastLine(from)
	lineStart := strings.LastIndexByte(comments, '\n') + 1
	if strings.Contains(comments[lineStart:], "//") && !bytes.HasPrefix(bytes.TrimLeft(*to, " \t\r"), []byte("\n")) {
		comments += lastLine // It would swallow what follows.
	}
	*to = append(hujson.Extra(comments), *to...)
}

// closeUp undoes makeRoom, for a last value that has gone.
func closeUp(before hujson.Extra, gone hujson.Value, last *hujson.Value, tail *hujson.Extra) {
	keepComments(before, tail)
	switch {
	case last == nil && len(bytes.TrimSpace(*tail)) == 0:
		*tail = nil
	case last == nil:
	case gone.AfterExtra == nil && len(last.AfterExtra) == 0:
		last.AfterExtra = nil
	case gone.AfterExtra == nil:
		*tail = slices.Concat(last.AfterExtra, *tail)
		last.AfterExtra = nil
	case last.AfterExtra == nil:
		last.AfterExtra = hujson.Extra{}
	}
}
