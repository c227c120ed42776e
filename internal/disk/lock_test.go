package disk_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/test/assert"
)

func TestAWaitThatIsGivenUpSaysSoInPlainWords(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	held := assert.Must(disk.Disk{}.TryExclusive(path))(t)
	defer held.Release()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	expired, release := context.WithDeadline(t.Context(), time.Unix(0, 0))
	defer release()

	for want, ctx := range map[string]context.Context{"stopped waiting for gc": cancelled, "ran out of time waiting for gc": expired} {
		_, err := disk.Disk{}.WaitExclusive(ctx, path, "gc")
		assert.Equal(t, "the message", fmt.Sprint(err), want)
		assert.Equal(t, "it wraps the context's error", errors.Is(err, ctx.Err()), true)
	}
}
