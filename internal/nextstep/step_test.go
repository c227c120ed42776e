package nextstep

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestAStepIsWordedByItsSurfaceOrElsePlainly(t *testing.T) {
	w := Wording{CheckReceipt: "ask about $1, then $2"}
	for want, step := range map[string]Step{
		"ask about $2, then b": Do(CheckReceipt, "$2", "b"),
		"ask about a, then ":   Do(CheckReceipt, "a"),
		plain[BeginSpan]:       Do(BeginSpan),
		"set $HOME to 1":       Say("set $HOME to %d", 1),
		"":                     Do("from-a-later-version"),
	} {
		if got := w.Of(step); got != want {
			t.Errorf("%+v: got %q, want %q", step, got, want)
		}
	}
	if missing := w.Missing(); len(missing) != len(plain)-1 || slices.Contains(missing, CheckReceipt) {
		t.Errorf("%d of %d actions are said to be missing, want all but one", len(missing), len(plain))
	}
}

func TestEveryActionHasPlainWordsThatNameNoCommand(t *testing.T) {
	source, err := os.ReadFile("actions.go")
	if err != nil {
		t.Fatal(err)
	}
	actions := regexp.MustCompile(`Action = "(.+)"`).FindAllSubmatch(source, -1)
	if len(actions) != len(plain) {
		t.Errorf("there are %d actions, and words for %d", len(actions), len(plain))
	}
	for _, match := range actions {
		if text := plain[Action(match[1])]; text == "" || strings.Contains(text, "`snap ") {
			t.Errorf("the plain words for %s are %q", match[1], text)
		}
	}
}
