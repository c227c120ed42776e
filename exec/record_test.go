//go:build linux

package exec_test

import (
	"io"
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

func (w *world) span(rev string) *objects.Span {
	w.Helper()
	s, err := repo.Open(w.sh(`printf %s "$STORE"`), repo.Options{})
	if err != nil {
		w.Fatal(err)
	}
	defer s.Close()
	c, err := s.ReadCommit(w.Context(), rev)
	if err != nil {
		w.Fatal(err)
	}
	return c.Span
}

func TestFailedRunIsRecordedAndReverted(t *testing.T) {
	everyUser(t, func(w *world) {
		w.exits(7, `mkdir sub; cd sub; SNAP_RUN=night TOKEN=hunter2 snap run --result ~/r.json sh -c 'rm ../a; chmod 700 ../b; exit 7' --json`,
			"Edits made beforehand", "Run night: sh exited 7", "0 added, 1 modified, 1 deleted", "snap undo")
		r := w.result("~/r.json")
		span := w.span("main")
		if r.Run != "night" || r.ExitCode != 7 || span.Status != objects.SpanFailed || span.ExitCode != 7 || span.Dir != "sub" || span.Args[3] != "--json" {
			w.Errorf("recorded %+v, %+v", r, span)
		}
		if w.span("main~1") != nil || strings.Contains(string(objects.EncodeSpan(*span)), "hunter2") {
			w.Error("the earlier edits have a span, or the environment was recorded")
		}
		w.prints("snap id; snap id --commit", r.CA+"\n"+r.Commit)
		w.prints("snap revert -q; cat a; test ! -x b", "a")
	})
}

func TestIgnoredFileStaysOutOfARun(t *testing.T) {
	everyUser(t, func(w *world) {
		w.sh("echo .env > .gitignore; echo key > .env; snap exec sh -c ': > .gitignore'", `no longer ignored, and left out until you commit by hand: ".env"`)
		w.exits(1, "snap cat HEAD:.env")
		w.prints("snap revert -q; cat .env .gitignore", "key\n.env")
	})
}

func TestUnreadableFileDoesNotStopTheRecord(t *testing.T) {
	everyUser(t, func(w *world) {
		w.sh("snap exec sh -c 'rm a; chmod 000 b'", "1 modified, 1 deleted")
		w.prints("snap revert -q; test -r b && cat a", "a")
	})
}

func TestOwnFailuresCommitNothing(t *testing.T) {
	everyUser(t, func(w *world) {
		before := w.sh("echo edit > a; snap id --commit")
		for script, code := range map[string]int{
			"snap exec no-such-program": 127, "snap exec ./missing": 127, "snap exec ./a": 126, "snap exec ../other": 126,
			"snap exec": 125, "snap exec --bogus true": 125, "snap exec --run": 125, "snap -C missing exec true": 125,
			"snap -C ../other exec true": 125, "snap exec --result missing/r true": 125, "snap exec --result ../other true": 125,
		} {
			w.exits(code, script, "error: ")
		}
		w.prints("snap id --commit", strings.TrimSpace(before))
		w.exits(126, "chmod +x a; snap exec ./a", "#!/bin/sh")
	})
}

func TestResultNeverFollowsASymlink(t *testing.T) {
	everyUser(t, func(w *world) {
		w.sh("snap exec --run one --result r.json ln -s ../other/file r.json")
		w.exits(125, "mkdir out; snap exec --result out/file sh -c 'rmdir out; ln -s ../other out'", "result cannot be written")
		w.sh("snap exec --run two --result /dev/fd/3 true 3> ../r.json")
		w.prints("cat ../other/file", "secret")
		if w.result("r.json").Run != "one" || w.result("../r.json").Run != "two" {
			w.Error("a result was not written")
		}
	})
}

func TestTwoRunsShareADirectoryAndAKilledOneIsInterrupted(t *testing.T) {
	everyUser(t, func(w *world) {
		k := w.start(`exec snap exec --run first sh -c 'echo half > c; echo ready; exec sleep 60'`)
		k.await("ready\n")
		w.sh("snap exec --run second touch d", "recorded as one of theirs")
		w.sh("snap explain d >&2", "run first: ", "run second: touch d")
		if err := k.cmd.Process.Kill(); err != nil {
			w.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, k.out) // It ends once the program has died too.
		k.ends(-1)
		w.sh("snap status", "interrupted")
		w.prints("snap cat HEAD:c", "half")
		w.sh("snap show --run first >&2", "Status:  interrupted")
		w.sh("snap revert --run first", `these stay, since something else may have changed them: "d"`)
		w.sh("test ! -e c; test -e d; snap revert --run second --shared; test ! -e d")
	})
}

func TestSpanHooks(t *testing.T) {
	everyUser(t, func(w *world) {
		w.prints("snap span begin Edit --run r -- a --flag; echo new > a; snap span end --exit-code 2", "")
		if s := w.span("main"); s.Run != "r" || s.Name != "Edit" || strings.Join(s.Args, " ") != "a --flag" || s.ExitCode != 2 {
			w.Errorf("recorded %+v", s)
		}
		w.exits(1, "snap span end", "no span is open")
		w.exits(1, "snap span begin Forgotten; echo new > b; snap span begin Next", "--takeover")
		w.sh("snap span begin Next --takeover; snap span end", "interrupted", "changed nothing")
		if s := w.span("main"); s.Name != "Forgotten" || s.Status != objects.SpanInterrupted {
			w.Errorf("recorded %+v", s)
		}
	})
}
