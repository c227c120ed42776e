package archive_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"testing"

	"github.com/snap/snap/internal/archive"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

func write(t *testing.T, o archive.Options) []byte {
	s := objects.NewOverlay(nil)
	snapshot := ledgertest.Snapshot(t, s, ledgertest.Files{"a": "one\n", "dir/é " + strings.Repeat("long", 40): "two\n", "dir/sub/b": ""})
	var out bytes.Buffer
	assert.NoError(t, archive.Write(t.Context(), &out, s, snapshot, o))
	return out.Bytes()
}

// People pin these bytes, so if this fails the change is wrong, and not the checksum.
func TestTheBytesNeverChange(t *testing.T) {
	for format, want := range map[string]string{archive.Tar: "28b069deee6946edefcc2d5b8d2659c4c81adf6bde09ada93bd6ba12e8a2f584", archive.Zip: "530f00acbf2aa7a436a9f0907f123e4e2b44e8d320916f8ab0c96f05a30218db"} {
		assert.Equal(t, format, fmt.Sprintf("%x", sha256.Sum256(write(t, archive.Options{Format: format, Prefix: "p/"}))), want)
	}
}

func TestTarReadsWhatWasPicked(t *testing.T) {
	tar := exec.Command(testenv.Need(t, "tar"), "-t")
	tar.Stdin = bytes.NewReader(write(t, archive.Options{Format: archive.Tar, Match: func(path string) bool { return path == "dir/sub/b" }}))
	assert.Equal(t, "the members", string(assert.Must(tar.Output())(t)), "dir/\ndir/sub/\ndir/sub/b\n")
}

func TestAZipHoldsTheFiles(t *testing.T) {
	data := write(t, archive.Options{Format: archive.Zip})
	files := assert.Must(zip.NewReader(bytes.NewReader(data), int64(len(data))))(t)
	assert.Equal(t, "a file", string(assert.Must(fs.ReadFile(files, "a"))(t)), "one\n")
}

func TestAPrefixCannotLeadOut(t *testing.T) {
	for _, prefix := range []string{"../", "/", "a/../../", ".git/"} {
		assert.Refused(t, archive.Options{Format: archive.Tar, Prefix: prefix}.Check(), fault.ErrInvalid)
	}
}
