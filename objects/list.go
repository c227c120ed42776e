package objects

import "math"

// Blob names the content of a file: a chunk up to [MaxChunk] bytes, else a chunk list.
type Blob struct {
	ID   ID
	Size int64
}

// Kind is the kind of object that b.ID names.
func (b Blob) Kind() Kind {
	if b.Size > MaxChunk {
		return KindList
	}
	return KindChunk
}

const (
	maxListLen   = 512
	maxListLevel = 63
)

// list is one node of a file's tree. Its parts are chunks at level 0, and lists
// of the level below otherwise.
type list struct {
	level int
	parts []Blob
}

// endsList reports whether a list ends after its nth part. The test looks at the
// part's id, so an edit moves no boundary far from it.
func endsList(part Blob, n int) bool { return n == maxListLen || n >= 2 && part.ID[0]&63 == 0 }

// partKind is the kind of object that each of the list's parts names.
func (l list) partKind() Kind {
	if l.level == 0 {
		return KindChunk
	}
	return KindList
}

func (l list) size() (total int64) {
	for _, p := range l.parts {
		total += p.Size
	}
	return total
}

func (l list) encode() []byte {
	b := appendUint(make([]byte, 0, 1+40*len(l.parts)), l.level)
	for _, p := range l.parts {
		b = append(appendUint(b, p.Size), p.ID[:]...)
	}
	return b
}

func decodeList(d *decoder) list {
	l := list{level: int(d.UintUpTo(maxListLevel))}
	room := int64(math.MaxInt64)
	for d.More() {
		p := Blob{Size: d.size(), ID: d.id()}
		if p.Size == 0 || p.Size > room || l.level == 0 && p.Size > MaxChunk {
			d.Fail("a part has an impossible size")
		}
		room -= p.Size
		l.parts = append(l.parts, p)
		if d.More() && endsList(p, len(l.parts)) {
			d.Fail("it runs past a boundary")
		}
	}
	if len(l.parts) == 0 {
		d.Fail("it is empty")
	}
	return l
}

// anyLevel stands for the level of a root, which no parent dictates.
const anyLevel = -1

// loadList reads the list that a parent describes as b, at the given level.
// Only a final list, which ends the file, may stop short of a boundary.
func loadList(r Reader, b Blob, level int, final bool) (list, error) {
	l, err := load(r, KindList, b.ID, decodeList)
	if err != nil {
		return list{}, err
	}
	if l.size() != b.Size || level != anyLevel && l.level != level || level == anyLevel && len(l.parts) < 2 {
		return list{}, &CorruptError{Kind: KindList, ID: b.ID, Reason: "its size or level is not what refers to it says"}
	}
	if n := len(l.parts); !final && !endsList(l.parts[n-1], n) {
		return list{}, &CorruptError{Kind: KindList, ID: b.ID, Reason: "it stops short of a boundary"}
	}
	return l, nil
}

func loadChunk(r Reader, b Blob) ([]byte, error) {
	data, err := r.Get(KindChunk, b.ID)
	if err == nil && int64(len(data)) != b.Size {
		return nil, &CorruptError{Kind: KindChunk, ID: b.ID, Reason: "its size is not what refers to it says"}
	}
	return data, err
}

// listBuilder builds a file's tree from its parts in order, holding one open
// list for each level.
type listBuilder struct {
	w    Writer
	open [][]Blob
}

func (lb *listBuilder) add(level int, part Blob) error {
	for len(lb.open) <= level {
		lb.open = append(lb.open, nil)
	}
	lb.open[level] = append(lb.open[level], part)
	if endsList(part, len(lb.open[level])) {
		return lb.seal(level)
	}
	return nil
}

func (lb *listBuilder) seal(level int) error {
	l := list{level, lb.open[level]}
	id, err := lb.w.Put(KindList, l.encode())
	if err != nil {
		return err
	}
	sealed := Blob{id, l.size()}
	lb.open[level] = l.parts[:0]
	return lb.add(level+1, sealed)
}

// finish seals what is open and returns the root. At least one part was added.
func (lb *listBuilder) finish() (Blob, error) {
	for level := 0; ; level++ {
		parts := lb.open[level]
		if level == len(lb.open)-1 && len(parts) == 1 {
			return parts[0], nil
		}
		if len(parts) > 0 {
			if err := lb.seal(level); err != nil {
				return Blob{}, err
			}
		}
	}
}
