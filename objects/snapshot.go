package objects

import "sync"

// Snapshot is the whole state of a directory and its keys. Its id is the CA id.
type Snapshot struct {
	Files ID // a tree
	Keys  ID // a tree of files, named by [KeyName]
	Links ID // the hard-link groups; zero when there are none
}

// EmptySnapshot has no files and no keys. Reading it needs no store.
func EmptySnapshot() Snapshot { return Snapshot{Files: EmptyTree(), Keys: EmptyTree()} }

var emptySnapshotID = sync.OnceValue(func() ID { return EmptySnapshot().ID() })

// ID is the CA id.
func (s Snapshot) ID() ID { return Sum(KindSnapshot, s.encode()) }

func (s Snapshot) encode() []byte {
	b := append(append(make([]byte, 0, 96), s.Files[:]...), s.Keys[:]...)
	if !s.Links.IsZero() {
		b = append(b, s.Links[:]...)
	}
	return b
}

func decodeSnapshot(d *decoder) Snapshot {
	s := Snapshot{Files: d.id(), Keys: d.id()}
	if s.Files.IsZero() || s.Keys.IsZero() {
		d.Fail("it lacks a tree")
	}
	if d.More() {
		s.Links = d.id()
		if s.Links.IsZero() {
			d.Fail("it spells out that it has no links")
		}
	}
	return s
}

// WriteSnapshot stores s and returns its CA id.
func WriteSnapshot(w Writer, s Snapshot) (ID, error) {
	return save(w, KindSnapshot, s.encode(), decodeSnapshot)
}

// ReadSnapshot loads the snapshot with a CA id.
func ReadSnapshot(r Reader, id ID) (Snapshot, error) {
	if id == emptySnapshotID() {
		return EmptySnapshot(), nil
	}
	return load(r, KindSnapshot, id, decodeSnapshot)
}

// CheckSnapshot fails unless r holds all of s and it is well formed. What s
// shares with whole, which is known to be held, is not looked at again.
func CheckSnapshot(r Reader, s, whole Snapshot) error {
	if err := checkFiles(r, s.Files, whole.Files); err != nil {
		return err
	}
	if err := checkKeys(r, s.Keys, whole.Keys); err != nil {
		return err
	}
	_, err := ReadLinks(r, s)
	return err
}

func checkFiles(r Reader, files, whole ID) error {
	checked := map[ID]bool{} // A small tree can repeat one subtree without end.
	return Compare(r, whole, files, func(c Change) error {
		switch c.To.Type {
		case File, Symlink:
			return CheckBlob(r, c.To.Blob())
		case Dir:
			if !checked[c.To.ID] {
				checked[c.To.ID] = true
				return nil
			}
		}
		return Skip
	})
}

func checkKeys(r Reader, keys, whole ID) error {
	return DiffDir(r, whole, keys, func(name string, _, to Entry) error {
		if !to.Exists() {
			return nil
		}
		if canonical, _ := KeyName(KeyOf(name)); canonical != name || to.Type != File || to.Mode != KeyMode {
			return &CorruptError{Kind: KindTree, ID: keys, Reason: "it holds something that is not a key"}
		}
		return CheckBlob(r, to.Blob())
	})

}
