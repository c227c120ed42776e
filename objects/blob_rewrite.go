package objects

import (
	"io"
	"slices"
)

// RewriteBlob stores content, which is old with some ranges changed, and gives
// the id that [WriteBlob] would. same reports whether a range of content is as it
// was in old. Only the chunks near the other ranges are read.
func RewriteBlob(s ReadWriter, old Blob, content *io.SectionReader, same func(start, end int64) bool) (Blob, error) {
	if old.Kind() == KindChunk || content.Size() <= MaxChunk {
		return WriteBlob(s, content)
	}
	rw := rewriter{s: s, lists: listBuilder{w: s}, oldSize: old.Size, content: content, same: same}
	root, err := loadList(s, old, anyLevel, true)
	if err != nil {
		return Blob{}, err
	}
	if err := rw.follow(root, 0); err != nil {
		return Blob{}, err
	}
	if err := rw.chunkUntil(content.Size()); err != nil {
		return Blob{}, err
	}
	return rw.lists.finish()
}

// rewriter walks the old tree beside the new content. A boundary depends only on
// what came since the one before, so wherever the two stand at a boundary together
// and what follows is unchanged, the old chunk or list is what would be made anew.
type rewriter struct {
	s       ReadWriter
	lists   listBuilder
	oldSize int64
	content *io.SectionReader
	same    func(start, end int64) bool

	done  int64  // how much of content is in lists
	ahead []byte // read from there on
}

// follow rewrites the content that the old list l covered, from start on.
func (rw *rewriter) follow(l list, start int64) error {
	for _, part := range l.parts {
		if err := rw.followPart(l.level, part, start); err != nil {
			return err
		}
		start += part.Size
	}
	return nil
}

func (rw *rewriter) followPart(level int, part Blob, start int64) error {
	end := start + part.Size
	switch {
	case end <= rw.done || rw.done == rw.content.Size():
		return nil
	case rw.reusable(level, start, end):
		rw.done = end
		rw.ahead = rw.ahead[:0]
		return rw.lists.add(level, part)
	case level == 0:
		return rw.chunkUntil(min(end, rw.content.Size()))
	}
	below, err := loadList(rw.s, part, level-1, end == rw.oldSize)
	if err != nil {
		return err
	}
	return rw.follow(below, start)
}

func (rw *rewriter) reusable(level int, start, end int64) bool {
	open := rw.lists.open[:min(level, len(rw.lists.open))]
	return start == rw.done && end <= rw.content.Size() &&
		(end < rw.oldSize || rw.oldSize == rw.content.Size()) && // The last part ended only because the file did.
		!slices.ContainsFunc(open, func(parts []Blob) bool { return len(parts) > 0 }) && rw.same(start, end)
}

func (rw *rewriter) chunkUntil(end int64) error {
	for rw.done < end {
		have := len(rw.ahead)
		want := int(min(MaxChunk, rw.content.Size()-rw.done))
		rw.ahead = slices.Grow(rw.ahead, want-have)[:want]
		if n, err := rw.content.ReadAt(rw.ahead[have:], rw.done+int64(have)); n < want-have {
			return err
		}
		size := cut(rw.ahead)
		id, err := rw.s.Put(KindChunk, rw.ahead[:size])
		if err != nil {
			return err
		}
		if err := rw.lists.add(0, Blob{id, int64(size)}); err != nil {
			return err
		}
		rw.done += int64(size)
		rw.ahead = slices.Delete(rw.ahead, 0, size)
	}
	return nil
}
