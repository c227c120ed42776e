package patch

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"hash"
	"io"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// noID is git's blob id for a file that is not there.
const noID = "0000000000000000000000000000000000000000"

// side is the old or the new version in a change.
type side struct {
	objects.Entry
	path string
	old  bool
	text []byte
}

// load returns both sides of c, with their text if neither is binary.
func load(c objects.Change, open merge.Opener) (from, to side, isText bool, err error) {
	from = side{Entry: c.From, path: cmp.Or(c.OldPath, c.Path), old: true}
	to = side{Entry: c.To, path: c.Path}
	for _, s := range [...]*side{&from, &to} {
		if s.Type == objects.Gitlink {
			s.text = fmt.Appendf(nil, "Subproject commit %s\n", s.textID())
			continue
		}
		s.text, isText, err = open.ReadText(s.path, s.Entry, s.old)
		if err != nil || !isText {
			return from, to, false, err
		}
	}
	return from, to, true, nil
}

func (s side) label() string {
	switch {
	case !s.Exists():
		return "/dev/null"
	case s.old:
		return quote("a/" + s.path)
	}
	return quote("b/" + s.path)
}

func blobHash(size int64) hash.Hash {
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

// textID returns git's id for a side whose text is loaded.
func (s side) textID() string {
	switch {
	case !s.Exists():
		return noID
	case s.Type == objects.Gitlink:
		return hex.EncodeToString(s.ID[:s.Size])
	}
	h := blobHash(int64(len(s.text)))
	h.Write(s.text)
	return hex.EncodeToString(h.Sum(nil))
}

// GitID is git's SHA-1 id for a file's content.
func GitID(e objects.Entry, open merge.Opener) (string, error) { return side{Entry: e}.streamID(open) }

// streamID returns git's id for a side of any size.
func (s side) streamID(open merge.Opener) (string, error) {
	if !s.Exists() {
		return noID, nil
	}
	h := blobHash(s.Size)
	err := s.copyTo(h, open)
	return hex.EncodeToString(h.Sum(nil)), err
}

func (s side) copyTo(w io.Writer, open merge.Opener) error {
	if !s.Exists() {
		return nil
	}
	r, err := open(s.path, s.Entry, s.old)
	if err != nil {
		return err
	}
	defer r.Close()
	n, err := io.Copy(w, io.LimitReader(r, s.Size+1))
	if err == nil && n != s.Size {
		return fmt.Errorf("%s changed size while it was read: try again", quote(s.path))
	}
	return err
}
