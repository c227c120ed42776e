// Package workload is one piece of work that the tests of every surface carry out, to end at one CA id.
package workload

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// Op is a kind of step.
type Op string

// The kinds of step. Each says which fields of a [Step] it uses beside Path.
const (
	Write   Op = "write"   // Data. A new file gets mode 0644; an old one keeps its mode and links.
	Mkdir   Op = "mkdir"   // The mode is 0755.
	Remove  Op = "remove"  // A directory goes with all it holds.
	Rename  Op = "rename"  // From
	Link    Op = "link"    // From
	Symlink Op = "symlink" // Target
	Chmod   Op = "chmod"   // Mode
)

// Step is one change. Its paths are relative and slash-separated, and their parents exist.
type Step struct {
	Op     Op
	Path   string
	From   string
	Target string
	Data   []byte
	Mode   os.FileMode
}

// Steps returns the work, which starts from nothing. Every step changes the CA id.
func Steps() []Step {
	large := make([]byte, 700<<10) // several chunks
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	return []Step{
		{Op: Mkdir, Path: "src"},
		{Op: Write, Path: "src/main.c", Data: []byte("int main(void) { return 1; }\n")},
		{Op: Write, Path: "src/größe.txt", Data: []byte("one\r\ntwo")},
		{Op: Write, Path: "build.sh", Data: []byte("#!/bin/sh\ncc src/main.c\n")},
		{Op: Chmod, Path: "build.sh", Mode: 0o755},
		{Op: Write, Path: "src/main.c.new", Data: []byte("int main(void) { return 0; }\n")},
		{Op: Rename, Path: "src/main.c", From: "src/main.c.new"},
		{Op: Mkdir, Path: "work"},
		{Op: Write, Path: "work/large.bin", Data: large},
		{Op: Write, Path: "work/empty"},
		{Op: Rename, Path: "out", From: "work"},
		{Op: Symlink, Path: "latest", Target: "out/large.bin"},
		{Op: Write, Path: "notes", Data: []byte("a first draft, longer than the second\n")},
		{Op: Link, Path: "out/notes", From: "notes"},
		{Op: Write, Path: "notes", Data: []byte("done\n")},
		{Op: Write, Path: "private", Data: []byte("mine\n")},
		{Op: Chmod, Path: "private", Mode: 0o600},
		{Op: Mkdir, Path: "cache"},
		{Op: Write, Path: "cache/entry", Data: []byte{0, 0xff, 0x80}},
		{Op: Remove, Path: "cache"},
		{Op: Mkdir, Path: "logs"},
		{Op: Write, Path: "scratch", Data: []byte("temporary\n")},
		{Op: Remove, Path: "scratch"},
	}
}

// InDir carries steps out in a directory, whatever the umask.
func InDir(dir string, steps []Step) error {
	for _, s := range steps {
		if err := s.inDir(dir); err != nil {
			return err
		}
	}
	return nil
}

func (s Step) inDir(dir string) error {
	path, from := filepath.Join(dir, s.Path), filepath.Join(dir, s.From)
	switch s.Op {
	case Write:
		_, err := os.Lstat(path)
		existed := err == nil
		if err := os.WriteFile(path, s.Data, 0o644); err != nil {
			return err
		}
		if existed {
			return nil
		}
		return os.Chmod(path, 0o644)
	case Mkdir:
		if err := os.Mkdir(path, 0o755); err != nil {
			return err
		}
		return os.Chmod(path, 0o755)
	case Remove:
		return os.RemoveAll(path)
	case Rename:
		return os.Rename(from, path)
	case Link:
		return os.Link(from, path)
	case Symlink:
		return os.Symlink(s.Target, path)
	case Chmod:
		return os.Chmod(path, s.Mode)
	}
	return fmt.Errorf("unknown step %q", s.Op)
}
