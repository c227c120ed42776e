package fault

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/internal/nextstep"
)

func TestAPrivateFailureHasPublicWords(t *testing.T) {
	cause := New(ErrDirty, "cannot save .env").Advise("move .env away")
	private := Private(cause, New(nil, "cannot save 1 file").Advise("move it away"))
	err := errors.Join(fmt.Errorf("pulling: %w", private), errors.New("nor .npmrc"))
	if !strings.Contains(err.Error(), "cannot save .env") {
		t.Errorf("the owner is told %q", err)
	}

	public := Public(err)
	if public.Error() != "pulling: cannot save 1 file" || !errors.Is(public, ErrDirty) {
		t.Errorf("anyone else is told %q", public)
	}
	got := fmt.Sprint(NextStep(public))
	want := fmt.Sprint(nextstep.Say("move it away"))
	if got != want {
		t.Errorf("the next step is %s, not %s", got, want)
	}
}
