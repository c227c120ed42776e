package workdir

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

func TestWhatACaptureTakesIn(t *testing.T) {
	d := newCached(t)
	d.write("1", "old.log")
	base, _ := d.capture(objects.EmptySnapshot())
	d.write("*.log\nout/\n", ".gitignore")
	d.write("!keep.log\n", "d/.snapignore")
	d.write("2", "a", "new.log", "d/keep.log", "out/f", "logs/x.log", "sub/.git/HEAD")

	for name, c := range map[string]struct {
		options        Options
		files, ignored string
	}{
		"ignore files": {Options{}, ".gitignore a d/.snapignore d/keep.log old.log", "logs/x.log new.log out"},
		"no ignore":    {Options{NoIgnore: true}, ".gitignore a d/.snapignore d/keep.log logs/x.log new.log old.log out/f", ""},
		"force":        {Options{Force: []string{"out/f"}}, ".gitignore a d/.snapignore d/keep.log old.log out/f", "logs/x.log new.log"},
		"root rules":   {Options{Rules: []string{"a", "!new.log"}}, ".gitignore d/.snapignore d/keep.log old.log", "a logs/x.log new.log out"},
		"withhold":     {Options{Withhold: []string{"a"}}, ".gitignore d/.snapignore d/keep.log old.log", "logs/x.log new.log out"},
		"paths":        {Options{Paths: []string{"d/keep.log"}}, "d/keep.log old.log", ""},
	} {
		c.options.Base = base
		got := d.captureWith(c.options)
		assert.Equal(t, name+": files", d.files(got.Snapshot), c.files)
		assert.Equal(t, name+": ignored", strings.Join(got.Ignored, " "), c.ignored)
	}

	got := d.captureWith(Options{Base: base})
	assert.Equal(t, "unseen", fmt.Sprint(got.Unseen), "[.snap sub/.git]")
	logs := assert.Must(objects.Lookup(d.store, got.Snapshot.Files, "logs"))(t)
	assert.Equal(t, "a new directory of ignored files is captured", logs.Exists(), false)
}

func TestRulesThatCannotBeParsedLetNothingNewIn(t *testing.T) {
	d := newCached(t)
	d.write("1", "d/tracked")
	base, _ := d.capture(objects.EmptySnapshot())
	d.write(strings.Repeat("x", 1<<15), "d/.gitignore")
	d.write("2", "d/new", "other")

	got := d.captureWith(Options{Base: base})
	assert.Equal(t, "files", d.files(got.Snapshot), "d/tracked other")
	assert.Equal(t, "the number skipped", len(got.Skipped), 2)
	for _, s := range got.Skipped {
		assert.Equal(t, s.Path+" fails, and blames the rules", s.Failed && strings.Contains(s.Reason, "d/.gitignore"), true)
	}
}

func TestASymlinkIsNoIgnoreFile(t *testing.T) {
	d := newCached(t)
	d.write("f\n", "f")
	assert.NoError(t, os.Symlink("f", d.path(".gitignore")))
	got, _ := d.capture(objects.EmptySnapshot())
	assert.Equal(t, "files", d.files(got), ".gitignore f")
}

func TestPrivateFoldersAndPipesAreLeftOut(t *testing.T) {
	d := newCached(t)
	d.Own = []string{"store"}
	d.write("1", "f", "store/pack")
	assert.NoError(t, unix.Mkfifo(d.path("pipe"), 0o666))

	got := d.captureWith(Options{Base: objects.EmptySnapshot(), NoIgnore: true})
	assert.Equal(t, "files", d.files(got.Snapshot), "f")
	assert.Equal(t, "ignored", fmt.Sprint(got.Ignored), "[store]")
	assert.Equal(t, "skipped", fmt.Sprint(got.Skipped), "[{pipe a snapshot cannot hold a socket, pipe or device false}]")
}
