package workdir

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"os"
	"slices"

	"github.com/snap/snap/internal/codec"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// baseline is what one scan leaves for the next. It says that at the watcher's token, and outside
// the paths in again, the directory held just the tracked tree, the ignored paths and the unseen ones.
type baseline struct {
	token    string
	settings objects.ID
	tracked  objects.ID
	private  objects.ID // The result, if it was a private scan.

	again, ignored, unseen []string
	hollow                 []string // The untracked directories that held nothing but what was left out.
	links                  map[string]FileID

	encoded []byte // As it was read.
}

// readBaseline returns the zero baseline, which matches nothing, if the file is missing or unsound.
func readBaseline(file string) baseline {
	data, err := os.ReadFile(file)
	if err != nil || !isSound(data) {
		return baseline{}
	}
	d := codec.Strict(string(data[crc32.Size:]))
	b := baseline{token: d.Sized(), links: map[string]FileID{}, encoded: data}
	d.Fill(b.settings[:])
	d.Fill(b.tracked[:])
	d.Fill(b.private[:])
	for _, list := range b.lists() {
		for range d.UintUpTo(uint64(d.Len())) {
			*list = append(*list, d.Sized())
		}
	}
	for d.More() {
		path := d.Sized()
		b.links[path] = FileID{Device: d.Uint(), Inode: d.Uint()}
	}
	if d.Failed() {
		return baseline{}
	}
	return b
}

func (b *baseline) lists() []*[]string {
	return []*[]string{&b.again, &b.ignored, &b.unseen, &b.hollow}
}

// write replaces an earlier baseline, if it can. It takes no lock and syncs nothing,
// since any whole baseline is true and a torn one costs only a full scan.
func (b *baseline) write(file string, earlier baseline) {
	data := codec.AppendSized(make([]byte, crc32.Size, max(crc32.Size, len(earlier.encoded))), b.token)
	data = append(data, slices.Concat(b.settings[:], b.tracked[:], b.private[:])...)
	for _, list := range b.lists() {
		data = binary.AppendUvarint(data, uint64(len(*list)))
		for _, path := range *list {
			data = codec.AppendSized(data, path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(b.links)) {
		data = codec.AppendSized(data, path)
		data = binary.AppendUvarint(data, b.links[path].Device)
		data = binary.AppendUvarint(data, b.links[path].Inode)
	}
	seal(data)
	if !bytes.Equal(data, earlier.encoded) {
		disk.Overwrite(file, data)
	}
}
