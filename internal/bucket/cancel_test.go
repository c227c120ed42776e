package bucket

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/snap/snap/test/testenv"
)

func TestARequestAfterCloseSaysSo(t *testing.T) {
	b := create(t, testenv.Bucket(t))
	must(t, b.Close())
	err := b.Packs().Fetch("name", make([]byte, 1), 0)
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "has been closed") {
		t.Errorf("got %v", err)
	}
}
