package objects

import (
	"math"
	"time"
)

// Signature says who did something and when. Times keep milliseconds and their zone's offset.
type Signature struct {
	Name, Email string
	When        time.Time
}

func appendSignature(b []byte, s Signature) []byte {
	return appendTime(appendString(appendString(b, s.Name), s.Email), s.When)
}

func (d *decoder) signature() Signature {
	return Signature{Name: d.string(), Email: d.string(), When: d.time()}
}

// Origin is what an object imported from git needs in order to be rebuilt byte
// for byte. Only the git bridge interprets it.
type Origin struct {
	Data  string
	Annex ID // a tree of further content that Data refers to; zero when there is none
}

func appendOrigin(b []byte, o Origin) []byte {
	b = appendBool(appendString(b, o.Data), !o.Annex.IsZero())
	if !o.Annex.IsZero() {
		b = append(b, o.Annex[:]...)
	}
	return b
}

func (d *decoder) origin() Origin {
	o := Origin{Data: d.string()}
	if d.bool() {
		o.Annex = d.id()
		if o.Annex.IsZero() {
			d.Fail("it spells out that it has no annex")
		}
	}
	return o
}

// CutGeneration is above the generation of any commit whose whole history is known,
// so a shallow commit stays above its parents when they are found.
const CutGeneration = 1 << 40

// Commit places a snapshot in history.
type Commit struct {
	Snapshot ID
	Parents  []ID
	// Generation is 1 for a commit with no parents, else one more than its parents'
	// highest. A shallow commit's is at least [CutGeneration].
	Generation uint64
	// Shallow marks an imported commit some of whose parents were not to be had.
	Shallow   bool
	Author    Signature
	Committer Signature
	Message   string
	Span      *Span // the action that caused it, if any
	Origin    Origin
}

func (c Commit) encode() []byte {
	b := appendUint(append(make([]byte, 0, 256+len(c.Message)), c.Snapshot[:]...), len(c.Parents))
	for _, parent := range c.Parents {
		b = append(b, parent[:]...)
	}
	b = appendBool(appendUint(b, c.Generation), c.Shallow)
	b = appendSignature(appendSignature(b, c.Author), c.Committer)
	b = appendBool(appendString(b, c.Message), c.Span != nil)
	if c.Span != nil {
		b = appendSpan(b, *c.Span)
	}
	return appendOrigin(b, c.Origin)
}

func decodeCommit(d *decoder) Commit {
	c := Commit{Snapshot: d.id()}
	for range d.count(len(ID{})) {
		c.Parents = append(c.Parents, d.id())
	}
	c.Generation = d.UintUpTo(math.MaxInt64)
	c.Shallow = d.bool()
	if c.Generation == 0 || (c.Generation == 1) != (len(c.Parents) == 0 && !c.Shallow) || c.Shallow && c.Generation < CutGeneration {
		d.Fail("its generation does not fit its parents")
	}
	c.Author = d.signature()
	c.Committer = d.signature()
	c.Message = d.string()
	if d.bool() {
		span := d.span()
		c.Span = &span
	}
	c.Origin = d.origin()
	return c
}

// WriteCommit stores c, working out its Generation from its parents.
func WriteCommit(s ReadWriter, c Commit) (ID, error) {
	c.Generation = 1
	if c.Shallow {
		c.Generation = CutGeneration
	}
	for _, id := range c.Parents {
		parent, err := ReadCommit(s, id)
		if err != nil {
			return ID{}, err
		}
		c.Generation = max(c.Generation, parent.Generation+1)
	}
	return save(s, KindCommit, c.encode(), decodeCommit)
}

// ReadCommit loads a commit.
func ReadCommit(r Reader, id ID) (Commit, error) { return load(r, KindCommit, id, decodeCommit) }
