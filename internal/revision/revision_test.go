package revision

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

// FuzzParse requires whatever parses to be in range, and to mean the same when spelt out in full.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"", "@", "main~3^2^0~", "@{2}", "fix/a@{2h}^", "v1@{2026-01-31 10:30}:a/b", "@{yesterday}", "@{2147483647 weeks ago}",
		"a@{", "a~99999999999999999999", "a~-1", "a@{1}@{2}", strings.Repeat("^", maxLength+1),
	} {
		f.Add(seed)
	}
	now := time.Date(2026, 2, 1, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		if rev, path, found := SplitPath(text); found && rev+":"+path != text || !found && rev != text {
			t.Fatalf("split into %q and %q", rev, path)
		}
		e, err := Parse(text, now)
		if err != nil {
			return
		}
		if len(text) > maxLength || e.Name == "" || strings.ContainsAny(e.Name, "~^") || e.Back != nil && e.Back.Moves < 0 {
			t.Fatalf("accepted as %+v", e)
		}
		full := e.Name
		for _, step := range e.Steps {
			if step.Parent == 1 {
				full += fmt.Sprint("~", step.Count)
			} else {
				full += fmt.Sprint("^", step.Parent)
			}
		}
		e.Back = nil
		if again, err := Parse(full, now); len(full) <= maxLength && (err != nil || !reflect.DeepEqual(again, e)) {
			t.Fatalf("%+v, spelt %q, is %+v, %v", e, full, again, err)
		}
	})
}
