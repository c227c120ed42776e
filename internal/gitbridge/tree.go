package gitbridge

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/snap/snap/objects"
)

// treeEntry is one line of a git tree, with its mode as it was spelt.
type treeEntry struct {
	mode, name string
	id         Hash
}

func parseTree(data []byte) (entries []treeEntry, err error) {
	for text := string(data); text != ""; {
		mode, rest, spaced := strings.Cut(text, " ")
		name, rest, ended := strings.Cut(rest, "\x00")
		if !spaced || !ended || len(rest) < len(Hash{}) {
			return nil, errors.New("it is not a well-formed tree")
		}
		entries = append(entries, treeEntry{mode: mode, name: name, id: Hash([]byte(rest[:len(Hash{})]))})
		text = rest[len(Hash{}):]
	}
	return entries, nil
}

func encodeTree(entries []treeEntry) []byte {
	var b bytes.Buffer
	for _, e := range entries {
		b.WriteString(e.mode + " " + e.name + "\x00")
		b.Write(e.id[:])
	}
	return b.Bytes()
}

// compareEntries is git's order, in which a directory sorts as if its name ended in a slash.
func compareEntries(a, b treeEntry) int {
	n := min(len(a.name), len(b.name))
	if order := strings.Compare(a.name[:n], b.name[:n]); order != 0 {
		return order
	}
	next := func(e treeEntry) int {
		if len(e.name) > n {
			return int(e.name[n])
		}
		if e.mode == objects.GitModeDir {
			return '/'
		}
		return 0
	}
	return next(a) - next(b)
}

// Windows takes these for .git, .gitmodules and .gitattributes.
var (
	ntfsDotGit   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(^|\\)(\.git|git~1)[. ]*($|[\\:])`) })
	ntfsMetadata = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|\\)(\.gitmodules|gitmod~[1-4]|gi7eba~[1-9]|\.gitattributes|gitatt~[1-4])[. ]*($|:)`)
	})
)

// exportable reports whether a tree that `git fsck --strict` accepts may hold e.
func exportable(e objects.Entry) bool {
	if e.Type == objects.Gitlink && (e.Size != int64(len(Hash{})) || e.ID.IsZero()) {
		return false
	}
	if e.Name[0] != '.' && !strings.ContainsAny(e.Name, `\~`) {
		return true
	}
	if ntfsDotGit().MatchString(e.Name) {
		return false
	}
	return e.Type == objects.File || !ntfsMetadata().MatchString(e.Name) ||
		e.Type == objects.Symlink && strings.Contains(strings.ToLower(e.Name), "gitatt")
}

// stripper takes out of trees what git cannot hold: empty directories, most of each mode, and a few names.
type stripper struct {
	store objects.ReadWriter
	ids   *IDMap
	done  map[objects.ID]objects.ID
}

func (s *stripper) strip(tree objects.ID) (objects.ID, error) {
	if plain, ok := s.done[tree]; ok {
		return plain, nil
	}
	if p, ok := s.ids.bySnap(tree); ok && p.imports || tree == objects.EmptyTree() {
		return tree, nil
	}
	entries, err := objects.ReadTree(s.store, tree)
	if err != nil {
		return tree, err
	}
	var kept []objects.Entry
	for _, e := range entries {
		e.Mode = e.Mode.ExecutableOnly(e.Type)
		if e.Type == objects.Dir {
			if e.ID, err = s.strip(e.ID); err != nil {
				return tree, err
			}
		}
		if exportable(e) && (e.Type != objects.Dir || e.ID != objects.EmptyTree()) {
			kept = append(kept, e)
		}
	}
	plain, err := objects.WriteTree(s.store, kept)
	s.done[tree] = plain
	return plain, err
}

// Losses is what git has no place for in one snapshot.
type Losses struct {
	EmptyDirs []string
	Modes     []string // paths whose permissions are other than 0644 or 0755
	Names     []string // paths that git refuses to hold
	HardLinks []string // they become separate files
	Keys      []string
}

// LossesOf lists what exporting a snapshot leaves out.
func LossesOf(r objects.Reader, ids *IDMap, snapshot objects.Snapshot) (l Losses, err error) {
	s := stripper{store: objects.NewOverlay(r), ids: ids, done: map[objects.ID]objects.ID{}}
	plain, err := s.strip(snapshot.Files)
	if err != nil {
		return l, err
	}
	err = objects.Compare(s.store, snapshot.Files, plain, func(c objects.Change) error {
		switch {
		case !exportable(c.From):
			l.Names = append(l.Names, c.Path)
			return objects.Skip
		case c.From.Type == objects.Dir && c.From.ID == objects.EmptyTree():
			l.EmptyDirs = append(l.EmptyDirs, c.Path)
		case c.To.Exists() && c.From.Mode != c.To.Mode:
			l.Modes = append(l.Modes, c.Path)
		}
		return nil
	})
	if err != nil {
		return l, err
	}
	links, err := objects.ReadLinks(r, snapshot)
	if err != nil {
		return l, err
	}
	keys, err := objects.ReadTree(r, snapshot.Keys)
	if err != nil {
		return l, err
	}
	for _, group := range links {
		l.HardLinks = append(l.HardLinks, group...)
	}
	for _, e := range keys {
		l.Keys = append(l.Keys, objects.KeyOf(e.Name))
	}
	return l, nil
}
