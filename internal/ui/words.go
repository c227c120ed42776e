package ui

import (
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/timeline"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// functions is what the templates can call.
func (s *Server) functions() template.FuncMap {
	now := kernel.Of(s.dir.Store()).Ledger.Now
	local := func(layout string) func(time.Time) string {
		return func(t time.Time) string { return t.In(now().Location()).Format(layout) }
	}
	return template.FuncMap{
		"plain":   plain,
		"brief":   func(text string) string { return clip(plain(strings.Join(strings.Fields(text), " ")), 280) },
		"long":    func(text string) string { return clip(plain(strings.TrimSpace(text)), 8000) },
		"clock":   local(time.TimeOnly),
		"day":     local("Monday 2 January 2006"),
		"moment":  local("2 Jan 2006, 15:04"),
		"count":   words.Count,
		"comma":   func(n int) string { return humanize.Comma(int64(n)) },
		"bytes":   func(n int64) string { return humanize.IBytes(uint64(n)) },
		"outcome": outcome,
		"changes": changesLink,
		"ofRun":   func(run string, prompt int) link { return changesLink(timeline.Subject{Run: run, Prompt: prompt}) },
		"file":    fileLink,
	}
}

// plain shows the characters that would hide or reorder text, and the bytes that are no characters.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n':
			return r
		case r < ' ':
			return '\u2400' + r
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return utf8.RuneError
		}
		return r
	}, text)
}

func clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}

// outcome words how a step ended, and how long it took.
func outcome(s *repo.Span) string {
	took := s.End.Sub(s.Start).Round(100 * time.Millisecond)
	if took > time.Minute {
		took = took.Round(time.Second)
	}
	switch {
	case s.Status == objects.SpanRunning, s.Status == objects.SpanInterrupted:
		return string(s.Status)
	case s.Status == objects.SpanFailed && s.ExitCode > 0:
		return fmt.Sprintf("failed, exit %d", s.ExitCode)
	case s.Status == objects.SpanFailed:
		return "failed"
	case s.ExitCode > 0:
		return fmt.Sprintf("exit %d", s.ExitCode)
	}
	word := "ok"
	if !ledger.HasResult(*s) {
		word = "ended"
	}
	if took == 0 {
		return word
	}
	return word + ", " + took.String()
}
