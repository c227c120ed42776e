package hunks_test

import (
	"fmt"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/hunks"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

func TestOnlyThePickedPartsAreTakenOrDropped(t *testing.T) {
	s := objects.NewOverlay(nil)
	from := ledgertest.Snapshot(t, s, ledgertest.Files{"f": "1\n2\n3\n"})
	to := ledgertest.Snapshot(t, s, ledgertest.Files{"f": "one\n2\nthree", "g": "new", "h": "other"})
	changes := assert.Must(objects.Diff(s, from.Files, to.Files))(t)
	picks := []hunks.Pick{{Change: changes[0], Edits: []int{1}}, {Change: changes[1]}}

	taken := assert.Must(hunks.Take(s, from, to, picks))(t)
	assert.Equal(t, "taken", fmt.Sprint(ledgertest.Read(t, s, taken)), "f=1\n2\nthree g=new")
	dropped := assert.Must(hunks.Drop(s, from, to, picks))(t)
	assert.Equal(t, "dropped", fmt.Sprint(ledgertest.Read(t, s, dropped)), "f=one\n2\n3\n h=other")
	assert.Refused(t, assert.ErrOf(hunks.Drop(s, from, ledgertest.Edit(t, s, to, ledgertest.Files{"g": "edited since"}), picks)), fault.ErrDirty)
}
