package objects

// Part is an object that another refers to.
type Part struct {
	Kind Kind
	ID   ID
	Size int64  // of the file content beneath it, for a chunk or list
	Name string // what it adds to the path of the object that refers to it, if anything
}

// The names of the parts that are not files. No file's path can start this way.
const (
	keysPart  = ".snap/keys"
	linksPart = ".snap/links"
	annexPart = ".snap/git"
)

// Parts decodes an object and lists those that it refers to, less any that need not
// be stored. A commit's parents come last.
func Parts(kind Kind, id ID, data []byte) (parts []Part, err error) {
	if kind == KindChunk {
		return nil, nil
	}
	add := func(kind Kind, id ID, size int64, name string) {
		if !id.IsZero() && !Implicit(id) {
			parts = append(parts, Part{Kind: kind, ID: id, Size: size, Name: name})
		}
	}
	d := newDecoder(data)
	switch kind {
	case KindList:
		l := decodeList(d)
		for _, p := range l.parts {
			add(l.partKind(), p.ID, p.Size, "")
		}
	case KindTree:
		n := decodeTreeNode(d)
		parts = make([]Part, 0, n.len())
		for _, e := range n.entries {
			if e.Type == Dir {
				add(KindTree, e.ID, 0, e.Name)
			} else if e.Type != Gitlink {
				add(e.Blob().Kind(), e.ID, e.Size, e.Name)
			}
		}
		for _, c := range n.children {
			add(KindTree, c.id, 0, "")
		}
	case KindLinks:
		decodeLinks(d)
	case KindSnapshot:
		s := decodeSnapshot(d)
		add(KindTree, s.Files, 0, "")
		add(KindTree, s.Keys, 0, keysPart)
		add(KindLinks, s.Links, 0, linksPart)
	case KindCommit:
		c := decodeCommit(d)
		add(KindSnapshot, c.Snapshot, 0, "")
		add(KindTree, c.Origin.Annex, 0, annexPart)
		for _, parent := range c.Parents {
			add(KindCommit, parent, 0, "")
		}
	case KindTag:
		t := decodeTag(d)
		add(t.Kind, t.Target, t.Size, "")
		add(KindTree, t.Origin.Annex, 0, annexPart)
	}
	return parts, d.finish(kind, id)
}

// Implicit reports whether every store can read an object without holding it.
func Implicit(id ID) bool { return id == EmptyTree() || id == emptySnapshotID() }
