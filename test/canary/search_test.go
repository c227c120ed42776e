package canary

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/snap/snap/internal/bundle"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// The marks. None has the shape of a credential, so only its place can get one masked.
const (
	control    = "controlbird tracked\n"
	credential = "canarybird7credential"
)

var privateFiles = map[string]string{
	".env":             "canarybird ignored by name\n",
	"notes/hiddenname": "canarybird in an ignored folder\n",
	".git/description": "canarybird in the git folder\n",
}

// haul is all that could be read in one place, by where it was.
type haul map[string][]byte

// find returns where any of the spellings is, or "".
func (h haul) find(spellings ...string) string {
	for where, data := range h {
		for _, spelling := range spellings {
			if bytes.Contains(data, []byte(spelling)) {
				return where
			}
		}
	}
	return ""
}

func (h haul) findBytes(content string) string {
	return h.find(content[:len(content)-1], base64.StdEncoding.EncodeToString([]byte(content)))
}

func (h haul) findID(content string) string {
	id := idOf(content)
	return h.find(string(id[:]), id.Short())
}

// idOf is the content id of a file that is one chunk long.
func idOf(content string) objects.ID { return objects.Sum(objects.KindChunk, []byte(content)) }

// requireClean requires the control file's bytes, and nothing private.
func (h haul) requireClean(t *testing.T, place string) {
	t.Helper()
	if h.findBytes(control) == "" {
		t.Errorf("the search of %s does not find even the tracked file", place)
	}
	if where := h.find(credential); where != "" {
		t.Errorf("the credential is in %s, at %s", place, where)
	}
	for name, content := range privateFiles {
		if where := h.findBytes(content); where != "" {
			t.Errorf("the bytes of %s are in %s, at %s", name, place, where)
		}
		if where := h.findID(content); where != "" {
			t.Errorf("the id of %s is in %s, at %s", name, place, where)
		}
	}
}

// requireCleanWithIDs is requireClean for a place that has snap's ids, where that of the control file must show too.
func (h haul) requireCleanWithIDs(t *testing.T, place string) {
	t.Helper()
	h.requireClean(t, place)
	if h.findID(control) == "" {
		t.Errorf("the search of %s does not find even the tracked file's id", place)
	}
}

func readFolder(t *testing.T, folder string) haul {
	h := haul{}
	assert.NoError(t, filepath.WalkDir(folder, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			h[path], err = os.ReadFile(path)
		}
		return err
	}))
	return h
}

// readStore reads a store's files, and every object of its packs, whether or not anything leads to it.
func readStore(t *testing.T, folder string) haul {
	h := readFolder(t, folder)
	packs := assert.Must(pack.Open(layout.Store{Path: folder}))(t)
	defer packs.Close()
	r := packs.Reader(t.Context())
	for kind := objects.KindChunk; kind.Valid(); kind++ {
		for _, id := range r.All(kind) {
			data := assert.Must(r.Get(kind, id))(t)
			h[kind.String()+" "+id.Short()] = append(bytes.Clone(data), id[:]...)
		}
	}
	return h
}

func readBundle(t *testing.T, file []byte) haul {
	h := haul{"its bytes": file}
	assert.NoError(t, bundle.Read(bytes.NewReader(file), func(_ bundle.Type, record []byte) error {
		h["its records"] = append(h["its records"], record...)
		return nil
	}))
	return h
}

func readGit(t *testing.T, folder string) haul {
	h := readFolder(t, folder)
	h["its objects"] = []byte(testenv.Git(t, folder, "cat-file", "--batch-all-objects", "--batch"))
	return h
}
