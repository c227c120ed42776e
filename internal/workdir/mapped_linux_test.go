package workdir

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

func TestEveryWriteThroughAMappingIsSeen(t *testing.T) {
	d := newCached(t)
	d.write("0", "f")
	f, err := os.OpenFile(filepath.Join(d.Root, "f"), os.O_RDWR, 0)
	assert.NoError(t, err)
	page, err := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	assert.NoError(t, errors.Join(err, f.Close()))

	page[0] = '1'
	d.write("")
	first, _ := d.capture(objects.EmptySnapshot())
	page[0] = '2'
	assert.NoError(t, unix.Munmap(page))
	second, _ := d.capture(first)
	if second == first {
		t.Error("the second write was missed")
	}
	if _, reads := d.capture(second); reads != 0 {
		t.Error("the file is still read once nobody can write it")
	}
}
