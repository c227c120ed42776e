package workdir

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// bytesRead is how much this process has had from read calls.
func bytesRead(t *testing.T) (n int64) {
	text, err := os.ReadFile("/proc/self/io")
	if err != nil {
		t.Skipf("this kernel does not count reads: %v", err)
	}
	_, err = fmt.Fscanf(bytes.NewReader(text), "rchar: %d", &n)
	assert.NoError(t, err)
	return n
}

func TestHolesAreNeitherReadNorWritten(t *testing.T) {
	const size = 128 << 20
	d := newCached(t)
	path := filepath.Join(d.Root, "f")
	f, err := os.Create(path)
	assert.NoError(t, err)
	_, err = f.WriteAt([]byte{1}, size/2+5)
	assert.NoError(t, err)
	assert.NoError(t, f.Truncate(size))
	assert.NoError(t, f.Close())

	before := bytesRead(t)
	sparse, _ := d.capture(objects.EmptySnapshot())
	if read := bytesRead(t) - before; read > 1<<20 {
		t.Errorf("read %d bytes", read)
	}

	assert.NoError(t, os.Remove(path))
	skipped, err := d.Apply(t.Context(), d.store, objects.EmptySnapshot(), sparse)
	assert.NoError(t, err)
	var st unix.Stat_t
	assert.NoError(t, unix.Stat(path, &st))
	if len(skipped) > 0 || st.Size != size || st.Blocks*512 > 64<<10 {
		t.Errorf("%d bytes take %d; skipped %v", st.Size, st.Blocks*512, skipped)
	}
}

func TestHolesChangeNeitherBytesNorIds(t *testing.T) {
	zeros := func(n int) string { return strings.Repeat("\x00", n) }
	for _, content := range []string{
		zeros(1), zeros(blockSize), zeros(objects.MaxChunk + 1), "x" + zeros(3*blockSize), zeros(3*blockSize) + "x",
		strings.Repeat("data"+zeros(3*blockSize-1), 200), zeros(3<<20) + strings.Repeat("data", 1<<16) + zeros(blockSize+1),
	} {
		d := newCached(t)
		d.write(content, "f")
		dense, _ := d.capture(objects.EmptySnapshot())
		assert.NoError(t, os.Remove(filepath.Join(d.Root, "f")))
		_, err := d.Apply(t.Context(), d.store, objects.EmptySnapshot(), dense)
		assert.NoError(t, err)
		written, err := os.ReadFile(filepath.Join(d.Root, "f"))
		assert.NoError(t, err)
		if sparse, _ := d.capture(objects.EmptySnapshot()); sparse != dense || string(written) != content {
			t.Errorf("a file of %d bytes came back as another, of %d", len(content), len(written))
		}
	}
}

func TestReadingAheadCopiesEveryByteOrFails(t *testing.T) {
	store := objects.NewMemory()
	content := testenv.Noise("huge", 3*chunksAhead*64<<10)
	blob := assert.Must(objects.WriteBytes(store, content))(t)
	var out bytes.Buffer
	assert.NoError(t, copyReadingAhead(&out, store, blob))
	assert.Equal(t, "the copy is the same", bytes.Equal(out.Bytes(), content), true)

	full := assert.Must(os.OpenFile("/dev/full", os.O_WRONLY, 0))(t)
	defer full.Close()
	assert.Equal(t, "a full disk is reported", errors.Is(copyReadingAhead(full, store, blob), unix.ENOSPC), true)
	_ = assert.As[*objects.MissingError](t, copyReadingAhead(&out, objects.NewMemory(), blob))
}
