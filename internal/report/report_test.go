package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/test/assert"
)

func TestAReporterUsesItsCallersWordsAndTheZeroOneIsSilent(t *testing.T) {
	var heard []string
	listening := Reporter{
		OnWarning:  func(message string) { heard = append(heard, message) },
		OnProgress: func(p Progress) { heard = append(heard, fmt.Sprint(p.Task, " ", p.Bytes)) },
		Wording:    nextstep.Wording{nextstep.ForgetDir: "forget $1"},
	}
	for _, r := range []Reporter{{}, listening} {
		r.Suggest(nextstep.Do(nextstep.ForgetDir, "100%d"), "%s is gone", "100%d")
		r.Bytes("packing")(7)
	}
	assert.Equal(t, "what was heard", strings.Join(heard, "\n"), "100%d is gone; forget 100%d\npacking 7")
}
