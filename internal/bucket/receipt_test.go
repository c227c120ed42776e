package bucket

import (
	"testing"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestASecondProcessReadsOnlyTheSegmentWithTheReceipt(t *testing.T) {
	set(t, &spillAbove, 2)
	set(t, &keepRecent, 1)
	at := testenv.Bucket(t)
	proxy := testenv.Proxy(t, at.Config.Endpoint)
	writer := create(t, at)
	wanted := move(t, writer, label("main"), 0)
	for n := 1; n < 10; n++ {
		move(t, writer, label("main"), n)
	}
	folder := layout.Store{Path: t.TempDir()}
	requests := func() int64 {
		b := create(t, at.Via(proxy))
		b.KeepReceiptsIn(folder)
		proxy.Take()
		got, _, err := b.Refs().Receipt(t.Context(), wanted.RequestID)
		assert.NoError(t, err)
		if got != wanted {
			t.Fatalf("got %+v, want %+v", got, wanted)
		}
		return proxy.Take().Requests
	}
	first := requests()
	second := requests()
	if first <= 2 || second != 2 {
		t.Errorf("%d requests and then %d, want the second to read only the state and one segment", first, second)
	}
}
