package pack

import (
	"testing"

	"github.com/snap/snap/test/assert"
)

func TestAFilterRulesOutOnlyWhatAPackLacks(t *testing.T) {
	s, present, absent := open(t, t.TempDir()), sample(1, 3000, 20), sample(3, 3000, 20)
	commit(t, s, present)
	assert.NoError(t, holds(s.Reader(t.Context()), present))
	f, ruledOut := s.current.Load().files[0], 0
	for i := range present {
		if f.lacks(t.Context(), present[i].id()) {
			t.Fatalf("object %d is ruled out", i)
		}
		if f.lacks(t.Context(), absent[i].id()) {
			ruledOut++
		}
	}
	if ruledOut < len(absent)*95/100 {
		t.Errorf("only %d of %d absent objects are ruled out", ruledOut, len(absent))
	}
}
