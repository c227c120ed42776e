package fault_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/test/assert"
)

func TestAWrappedErrorKeepsItsWordsAndGainsAKind(t *testing.T) {
	cause := &fs.PathError{Op: "open", Path: "f", Err: syscall.EROFS}
	err := fault.Invalid(cause)
	assert.Equal(t, "the message", err.Error(), cause.Error())
	assert.Equal(t, "it is invalid", errors.Is(err, fault.ErrInvalid), true)
	assert.Equal(t, "it is its cause", fault.Is[*fs.PathError](err) && fault.IsReadOnly(err), true)
	assert.NoError(t, fault.Invalid(nil))
}

func TestTheNextStepIsTheOutermostOrElseTheKinds(t *testing.T) {
	inner := fault.New(fault.ErrDamaged, "inner").Try(nextstep.Repair)
	for what, c := range map[string]struct {
		err  error
		want nextstep.Action
	}{
		"no error":        {},
		"a plain error":   {err: io.EOF},
		"two steps":       {err: fault.New(inner, "outer").Try(nextstep.ListLabels), want: nextstep.ListLabels},
		"a buried step":   {err: fmt.Errorf("a: %w", errors.Join(io.EOF, fault.Invalid(inner))), want: nextstep.Repair},
		"damage alone":    {err: fault.New(fault.ErrDamaged, "bad"), want: nextstep.CheckStore},
		"a quota reached": {err: fmt.Errorf("a: %w", syscall.EDQUOT), want: nextstep.FreeSpace},
	} {
		assert.Equal(t, what, fault.NextStep(c.err).Action, c.want)
	}
}
