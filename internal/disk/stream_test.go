package disk

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestAStreamThatIsNotCachedKeepsItsBytes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stream")
	f, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	var s Stream
	var want []byte
	for i := 0; len(want) < 2*streamLag; i++ {
		piece := bytes.Repeat([]byte{byte(i)}, 3<<20)
		want = append(want, piece...)
		if _, err := f.Write(piece); err != nil {
			t.Fatal(err)
		}
		if err := s.Wrote(int(f.Fd()), int64(len(want)), false); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) || s.dropped == 0 {
		t.Errorf("read %d of %d bytes after dropping %d: %v", len(got), len(want), s.dropped, err)
	}
}
