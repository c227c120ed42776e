package merge

import (
	"cmp"
	"slices"
)

// rareLimit is the most files that can hold a piece which still tells them apart.
const rareLimit = 64

// pieceIndex finds the files that hold a piece. Files are numbered as added.
type pieceIndex struct {
	postings []posting
	totals   []int64 // by file; zero between look-ups
}

// posting says how many bytes of a file one piece covers.
type posting struct {
	hash       uint32
	file, size int32
}

func (x *pieceIndex) add(p pieces) {
	for hash, size := range p {
		x.postings = append(x.postings, posting{hash: hash, file: int32(len(x.totals)), size: size})
	}
	x.totals = append(x.totals, 0)
}

func comparePostings(a, b posting) int {
	return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.file, b.file))
}

// sort must come between the last add and the first look-up.
func (x *pieceIndex) sort() { slices.SortFunc(x.postings, comparePostings) }

// pieceMatch is one piece of a file that was looked up, and the indexed files that hold it too.
type pieceMatch struct {
	size    int32
	holders []posting // by file
}

type matchList []pieceMatch

// matches is the pieces of one file that the index knows, split at rareLimit.
type matches struct{ rare, common matchList }

func (x *pieceIndex) lookUp(p pieces) (m matches) {
	for hash, size := range p {
		start, _ := slices.BinarySearchFunc(x.postings, posting{hash: hash}, comparePostings)
		if start == len(x.postings) || x.postings[start].hash != hash {
			continue
		}
		holders := x.postings[start:min(start+len(x.totals), len(x.postings))]
		count, _ := slices.BinarySearchFunc(holders, posting{hash: hash, file: int32(len(x.totals))}, comparePostings)
		found := pieceMatch{size: size, holders: holders[:count]}
		if count <= rareLimit {
			m.rare = append(m.rare, found)
		} else {
			m.common = append(m.common, found)
		}
	}
	return m
}

// bytes is the most that any file can share through these pieces.
func (list matchList) bytes() (total int64) {
	for _, m := range list {
		total += int64(m.size)
	}
	return total
}

// bytesIn is how much one file shares through these pieces.
func (list matchList) bytesIn(file int32) (total int64) {
	for _, m := range list {
		i, found := slices.BinarySearchFunc(m.holders, file, func(p posting, file int32) int { return cmp.Compare(p.file, file) })
		if found {
			total += int64(min(m.size, m.holders[i].size))
		}
	}
	return total
}

// postings counts the steps that [pieceIndex.overlaps] would take.
func (list matchList) postings() (count int) {
	for _, m := range list {
		count += len(m.holders)
	}
	return count
}

// overlap is how many bytes an indexed file shares with the one that was looked up.
type overlap struct {
	file  int32
	bytes int64
}

// overlaps lists every file that holds one of these pieces, in no order, and counts only them.
func (x *pieceIndex) overlaps(list matchList) (found []overlap) {
	for _, m := range list {
		for _, p := range m.holders {
			if x.totals[p.file] == 0 {
				found = append(found, overlap{file: p.file})
			}
			x.totals[p.file] += int64(min(m.size, p.size))
		}
	}
	for i, o := range found {
		found[i].bytes = x.totals[o.file]
		x.totals[o.file] = 0
	}
	return found
}

// byRarePieces lists the files that share the most through rare pieces, and counts all
// that they share. Its work does not grow with the number of files.
func (x *pieceIndex) byRarePieces(m matches) []overlap {
	found := x.overlaps(m.rare)
	if len(m.common) == 0 {
		return found
	}
	slices.SortFunc(found, func(a, b overlap) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.file, b.file)) })
	found = found[:min(len(found), rareLimit)]
	for i, o := range found {
		found[i].bytes += m.common.bytesIn(o.file)
	}
	return found
}
