package watch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAJournalAnswersForItsOwnTokensOnly(t *testing.T) {
	j := newJournal()
	first, _ := j.since("")
	j.add("b")
	second, _ := j.since(first)
	j.add("a")
	j.add("b")
	other, _ := newJournal().since("")
	for token, want := range map[string][]string{
		first: {"a", "b"}, second: {"a", "b"}, "": {""}, other: {""}, j.epoch + "/9": {""}, j.epoch + "/-1": {""}, j.epoch + "/2": nil,
	} {
		if _, got := j.since(token); !slices.Equal(got, want) {
			t.Errorf("since %q: %q, want %q", token, got, want)
		}
	}
}

func TestAJournalIsBounded(t *testing.T) {
	j := newJournal()
	oldest, _ := j.since("")
	var recent string
	for page := range 3 {
		recent, _ = j.since("")
		for i := range maxPaths / 2 {
			j.add(fmt.Sprint(page, "/", i))
		}
	}
	_, paths := j.since(recent)
	_, lost := j.since(oldest)
	if len(paths) != maxPaths/2 || !strings.HasPrefix(paths[0], "2/") || !slices.Equal(lost, everything()) || j.size > maxPaths {
		t.Errorf("%d recent paths, %d old ones, %d kept", len(paths), len(lost), j.size)
	}
}

func TestAnAnswerThatIsCutShortIsNone(t *testing.T) {
	data := answer{token: "t", paths: []string{"a", "\xff/b"}}.encode()
	for n := range data {
		if a := decodeAnswer(data[:n]); a.token != "" {
			t.Errorf("%d of %d bytes gave %+v", n, len(data), a)
		}
	}
	if a := decodeAnswer(data); !slices.Equal(a.paths, []string{"a", "\xff/b"}) {
		t.Errorf("got %+v", a)
	}
}
