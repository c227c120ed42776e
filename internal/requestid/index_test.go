package requestid

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/test/assert"
)

func saved(t *testing.T) (Index, string) {
	t.Helper()
	log := Log{Stamp: "stamp", Cursor: []byte{1, 2}}
	log.Add("a")
	index := Index{"labels/main": log}
	path := filepath.Join(t.TempDir(), "new", "receipts")
	assert.NoError(t, index.Save(disk.Disk{}, path))
	return index, path
}

func TestCountFindsEachUseOfAnID(t *testing.T) {
	var log Log
	for _, id := range []string{"a", "b", "a"} {
		log.Add(id)
	}
	for id, want := range map[string]int{"a": 2, "b": 1, "c": 0} {
		assert.Equal(t, id, log.Count(KeyOf(id)), want)
	}
}

// Saved indexes hold keys, so a key that changed would hide its receipt.
func TestAKeyIsTheStartOfTheBLAKE3Hash(t *testing.T) {
	assert.Equal(t, "key", fmt.Sprintf("%x", KeyOf("")), "af1349b9f5f9a1a6")
}

func TestASavedIndexLoads(t *testing.T) {
	want, path := saved(t)
	if got := Load(path); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAMissingOrDamagedIndexIsEmpty(t *testing.T) {
	_, path := saved(t)
	if got := Load(path + "-missing"); got == nil || len(got) != 0 {
		t.Errorf("a missing index loads as %#v", got)
	}
	good := assert.Must(os.ReadFile(path))(t)
	for at := range good {
		flipped := bytes.Clone(good)
		flipped[at] ^= 1
		for _, bad := range [][]byte{flipped, good[:at]} {
			assert.NoError(t, os.WriteFile(path, bad, 0o600))
			if got := Load(path); got == nil || len(got) != 0 {
				t.Fatalf("with damage at byte %d it loads as %#v", at, got)
			}
		}
	}
}

func TestAFailedSaveKeepsTheOldIndex(t *testing.T) {
	want, path := saved(t)
	for _, failing := range []disk.Op{disk.OpWrite, disk.OpSync, disk.OpRename} {
		faulty := disk.Disk{Hook: func(op disk.Op, _ string) error {
			if op == failing {
				return syscall.EIO
			}
			return nil
		}}
		if err := (Index{"other": {}}).Save(faulty, path); !errors.Is(err, syscall.EIO) {
			t.Errorf("failing %s: got %v", failing, err)
		}
		if got := Load(path); !reflect.DeepEqual(got, want) {
			t.Errorf("failing %s leaves %v", failing, got)
		}
	}
}
