package history

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/test/assert"
)

func TestAnEndlessQueryRunsOutOfTime(t *testing.T) {
	const endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) "
	for _, statement := range []string{endless + "SELECT count(*) FROM c", endless + "SELECT n FROM c"} {
		err := withIndex(t.Context(), "", func(x *Index) error {
			return x.Query(statement, nil, 20*time.Millisecond, func([]string) bool { return true }, func([]any) bool { return true })
		})
		assert.Refused(t, err, fault.ErrInvalid)
		assert.Equal(t, statement, fmt.Sprint(err), "the query was stopped at the limit of 20ms")
	}
}

func TestAPausedBudgetIsNotSpent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // The clock here is not real.
		ctx, b, cancel := withBudget(t.Context(), 10*time.Second)
		defer cancel()
		time.Sleep(6 * time.Second)
		b.pause()
		time.Sleep(time.Hour)
		b.resume()
		resumed := time.Now()
		<-ctx.Done()
		if left := time.Since(resumed); left != 4*time.Second {
			t.Errorf("it ended %v after the pause, not 4s", left)
		}
	})
}
