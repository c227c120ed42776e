package ignore

import (
	"bytes"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

func child(t testing.TB, r *Rules, dir, gitignore, snapignore string) *Rules {
	t.Helper()
	r, err := r.Child(dir, []byte(gitignore), []byte(snapignore))
	assert.NoError(t, err)
	return r
}

func TestSnapignoreWinsAtAnyDepth(t *testing.T) {
	r := child(t, nil, "", "*.log\n", "!.env\n*.key\n")
	r = child(t, r, "sub", ".env\n!*.key\n", "!public.key\n")
	for path, want := range map[string]bool{
		"sub/.env": false, "sub/a.key": true, "sub/public.key": false, "sub/a.log": true,
		"public.key": true, "subway/public.key": true, "sub/a": false,
	} {
		if got := r.Ignored(path, false); got != want {
			t.Errorf("Ignored(%q) = %v", path, got)
		}
	}
}

func TestChildLeavesItsParentAlone(t *testing.T) {
	var none *Rules
	root := child(t, none, "", "a\n", "")
	sub := child(t, root, "d", "!a\n", "")
	if none.Ignored("d/a", false) || !root.Ignored("d/a", false) || sub.Ignored("d/a", false) {
		t.Error("rules leaked between levels")
	}
}

func TestEncodings(t *testing.T) {
	for text, name := range map[string]string{
		"n\x80\r\n":                        "n\x80",
		"\xef\xbb\xbfn\x80\r\n":            "n\x80",
		"\xff\xfe\xf6\x00\r\x00\n\x00":     "ö",
		"\xfe\xff\x00\xf6\x00\r\x00\n\x00": "ö",
		"a":                                "a",
	} {
		r := child(t, nil, "", text, "")
		if !r.Ignored(name, false) || r.Ignored("n\x81", false) {
			t.Errorf("%q should ignore just %q", text, name)
		}
	}
}

func TestLimits(t *testing.T) {
	var r *Rules
	if _, err := r.Child("", bytes.Repeat([]byte("a\n"), MaxSize/2), nil); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := r.Child("d", nil, make([]byte, MaxSize+1)); err == nil || !strings.Contains(err.Error(), "d/.snapignore") {
		t.Errorf("large file: %v", err)
	}
	if _, err := r.Child("", []byte("a\n"+strings.Repeat("b", maxPattern+1)), nil); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("long pattern: %v", err)
	}
}

// A matcher that backtracks into every star would never finish these.
func TestManyStars(t *testing.T) {
	r := child(t, nil, "", strings.Repeat("*a", 60)+"[b]\n"+strings.Repeat("**/a/", 60)+"[b]\n", "")
	for _, path := range []string{strings.Repeat("a", 250), strings.Repeat("a/", 250)} {
		if r.Ignored(path+"c", false) || !r.Ignored(path+"b", false) {
			t.Errorf("wrong verdict under %q", path)
		}
	}
}

func TestMatchingDoesNotAllocate(t *testing.T) {
	r := child(t, nil, "", "*.o\n/vmlinux\ncore\n**/gen/*.[ch]\n", "a/**/z?\n")
	if n := testing.AllocsPerRun(10, func() { r.Ignored("a/b/gen/main.go", false) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzRules(f *testing.F) {
	f.Add("*.o\n!a/**/[[:alpha:]-z]?\\ \n", "a/b/c.o", false)
	f.Add("\xff\xfe[\x00", "[", true)
	f.Fuzz(func(t *testing.T, text, path string, isDir bool) {
		var none *Rules
		root, err := none.Child("", []byte(text), nil)
		if err != nil {
			return
		}
		if root.Ignored(path, isDir) != child(t, nil, "d", "", text).Ignored("d/"+path, isDir) {
			t.Error("the verdict depends on where the file is")
		}
		if root.Ignored(path, isDir) && child(t, root, "", "", "!*").Ignored(path, isDir) {
			t.Error(".snapignore did not win")
		}
	})
}

func TestAppendedUTF16IsRefused(t *testing.T) {
	_, err := (*Rules)(nil).Child("", []byte("out\n*\x00.\x00o\x00\r\x00\n\x00"), nil)
	if err == nil || !strings.Contains(err.Error(), "line 2 is UTF-16") {
		t.Errorf("got %v", err)
	}
}
