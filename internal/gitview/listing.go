package gitview

import (
	"bytes"
	"slices"

	"github.com/snap/snap/internal/gitcli"
)

// listing is the paths beneath a root that git tracks, relative to that root.
type listing struct {
	// Both are sorted, and each path ends with a NUL. They are searched as they are, since a large checkout has megabytes of them.
	files, submodules []byte
}

// within lists the files at or beneath path.
func (x listing) within(path string) []string {
	if bytes.HasPrefix(x.from(path), []byte(path+"\x00")) {
		return []string{path}
	}
	// The byte after a slash is a zero.
	start, end := x.from(path+"/"), x.from(path+"0")
	return gitcli.Fields(start[:len(start)-len(end)])
}

// from returns the files that do not sort before path.
func (x listing) from(path string) []byte {
	low, high := 0, len(x.files)
	for low < high {
		start := low + bytes.LastIndexByte(x.files[low:(low+high)/2], 0) + 1
		end := start + bytes.IndexByte(x.files[start:], 0)
		if string(x.files[start:end]) < path {
			low = end + 1
		} else {
			high = start
		}
	}
	return x.files[low:]
}

// encode puts a stamp before the submodules, and an empty path between those and the files.
func (x listing) encode(s stamp) []byte { return slices.Concat(s[:], x.submodules, []byte{0}, x.files) }

func decodeListing(data []byte) (x listing, s stamp) {
	if len(data) <= len(s) {
		return listing{}, stamp{}
	}
	data = data[copy(s[:], data):]
	end := 0
	if data[0] != 0 {
		end = bytes.Index(data, []byte{0, 0}) + 1
	}
	return listing{submodules: data[:end], files: data[end+1:]}, s
}
