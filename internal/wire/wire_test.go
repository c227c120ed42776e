package wire

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func TestTextSurvivesJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "80", "\x80", "\xc3", "ö", "\uFFFD", "\xef\xbf", "\"", "\\", "\n", "\x00"}
	for range 5000 {
		var text, back Text
		for range random.IntN(6) {
			text += Text(pieces[random.IntN(len(pieces))])
		}
		// Passing through a plain string stands for any other program's parser.
		var plain string
		relay(t, text, &plain)
		relay(t, plain, &back)
		if back != text {
			t.Fatalf("%q came back as %q", text, back)
		}
	}
}

func TestTextSpelling(t *testing.T) {
	for text, want := range map[Text]string{"größe \"x\"": "größe \"x\"", "n\x80": "n\uFFFD80", "\uFFFD": "\uFFFDef\uFFFDbf\uFFFDbd"} {
		var got string
		relay(t, text, &got)
		if got != want {
			t.Errorf("%q is spelt %q, want %q", text, got, want)
		}
	}
	var got Text
	relay(t, "\uFFFDzz\uFFFD8", &got)
	if got != "\uFFFDzz\uFFFD8" {
		t.Errorf("a lone U+FFFD was read as %q", got)
	}
}

func relay(t *testing.T, from, to any) {
	t.Helper()
	assert.NoError(t, json.Unmarshal(assert.Must(json.Marshal(from))(t), to))
}

func TestBadRequestsAreInvalid(t *testing.T) {
	s := newService(t).Store
	ctx := t.Context()
	for want, err := range map[string]error{
		"label is required":        assert.ErrOf(Pull.Call(ctx, &Service{Store: s}, PullRequest{})),
		"name is required":         assert.ErrOf(Label.Call(ctx, &Service{Store: s}, LabelRequest{ID: "main"})),
		"ca_id is required":        assert.ErrOf(Push.Call(ctx, &Service{Store: s}, PushRequest{Label: "main"})),
		"theirs is required":       assert.ErrOf(Merge.Call(ctx, &Service{Store: s}, MergeRequest{Ours: "main"})),
		"both":                     assert.ErrOf(Merge.Call(ctx, &Service{Store: s}, MergeRequest{Ours: "a", Theirs: "b", Prefer: "both"})),
		"limit cannot be negative": assert.ErrOf(Log.Call(ctx, &Service{Store: s}, LogRequest{Label: "main", Limit: new(-1)})),
	} {
		if !errors.Is(err, repo.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an invalid request: %s", err, want)
		}
	}
}
