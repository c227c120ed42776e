package purge

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/objects"
)

// Marker stands where a string has been taken out.
const Marker = "***REMOVED***"

// The lengths of a string that can be purged. A shorter one would be found where it is no secret.
const (
	shortestText = 8
	longestText  = 64 << 10
)

// ReadTexts reads one string from each line that is not blank. Its errors never repeat one.
func ReadTexts(r io.Reader) (texts []string, err error) {
	const most = 1000
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, longestText)
	for n := 1; lines.Scan(); n++ {
		text := strings.TrimSpace(lines.Text())
		if text == "" {
			continue
		}
		if err := checkText(text); err != nil {
			return nil, fmt.Errorf("line %d: %w", n, err)
		}
		texts = append(texts, text)
		if len(texts) > most {
			return nil, fmt.Errorf("it has over %d strings", most)
		}
	}
	if len(texts) == 0 && lines.Err() == nil {
		return nil, errors.New("it has no string")
	}
	return texts, lines.Err()
}

func checkText(text string) error {
	switch {
	case len(text) < shortestText || len(text) > longestText:
		return fmt.Errorf("a string to purge has from %d to %d bytes", shortestText, longestText)
	case strings.Contains(Marker, text):
		return fmt.Errorf("it is part of %s, which takes a purged string's place", Marker)
	}
	return nil
}

// needles is the strings to take out, longest first.
type needles []string

func newNeedles(texts []string) needles {
	sorted := slices.Clone(texts)
	slices.SortFunc(sorted, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), strings.Compare(a, b)) })
	return slices.Compact(sorted)
}

// hit is one place where a needle is.
type hit struct {
	offset int64
	length int
}

// find lists every place in content where a needle starts, in order, and the longest first. They may overlap.
func (n needles) find(content *io.SectionReader) (hits []hit, err error) {
	const stride = 1 << 20
	if len(n) == 0 {
		return nil, nil
	}
	buffer := make([]byte, min(content.Size(), int64(stride+len(n[0]))))
	for start := int64(0); start < content.Size(); start += stride {
		window := buffer[:min(int64(len(buffer)), content.Size()-start)]
		if read, err := content.ReadAt(window, start); read < len(window) {
			return nil, err
		}
		for _, needle := range n {
			for at := range indexes(window, needle) {
				if at < stride {
					hits = append(hits, hit{offset: start + int64(at), length: len(needle)})
				}
			}
		}
	}
	sortHits(hits)
	return hits, nil
}

func sortHits(hits []hit) {
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(a.offset, b.offset) })
}

func indexes(data []byte, needle string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; {
			i := bytes.Index(data[from:], []byte(needle))
			if i < 0 || !yield(from+i) {
				return
			}
			from += i + 1
		}
	}
}

// redacted streams content with one marker for each stretch that hits cover.
func redacted(content *io.SectionReader, hits []hit) io.Reader {
	var parts []io.Reader
	var done int64
	for _, h := range hits {
		if h.offset >= done {
			parts = append(parts, io.NewSectionReader(content, done, h.offset-done), strings.NewReader(Marker))
		}
		done = max(done, h.offset+int64(h.length))
	}
	return io.MultiReader(append(parts, io.NewSectionReader(content, done, content.Size()-done))...)
}

func sectionOf(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

func (n needles) areIn(data []byte) bool {
	return slices.ContainsFunc(n, func(needle string) bool { return bytes.Contains(data, []byte(needle)) })
}

// redact takes the needles out of a message or a record, with any start of one that was left when the text was shortened.
func (n needles) redact(text string) string {
	hits, _ := n.find(sectionOf(text)) // Memory can always be read.
	hits = append(hits, n.findCut(text)...)
	if len(hits) == 0 {
		return text
	}
	sortHits(hits)
	result, _ := io.ReadAll(redacted(sectionOf(text), hits))
	return string(result)
}

// findCut lists the places where the start of a needle is followed by an ellipsis, as at the end of a long title, prompt or input.
func (n needles) findCut(text string) (hits []hit) {
	const ellipsis = "…"
	if !strings.Contains(text, ellipsis) {
		return nil
	}
	data := []byte(text)
	for _, needle := range n {
		for at := range indexes(data, needle[:shortestText]) {
			start, _, isCut := strings.Cut(text[at:], ellipsis)
			if isCut && len(start) >= shortestText && strings.HasPrefix(needle, start) {
				hits = append(hits, hit{offset: int64(at), length: len(start)})
			}
		}
	}
	return hits
}

func (n needles) redactSpan(s objects.Span) objects.Span {
	s.Run = n.redact(s.Run)
	s.Name = n.redact(s.Name)
	s.Args = slices.Clone(s.Args)
	for i, arg := range s.Args {
		s.Args[i] = n.redact(arg)
	}
	return s
}

// inJSON is the needles as a record spells them. A tool's input is JSON already, so a needle in it is escaped twice.
func (n needles) inJSON() needles {
	var spelt []string
	for _, needle := range n {
		for _, text := range []string{needle, escape(needle, true), escape(needle, false)} {
			spelt = append(spelt, escape(text, true), escape(rawjson.String(text), true))
		}
	}
	return newNeedles(spelt)
}

// escape returns the inside of a JSON string. Go escapes <, > and & as well, and most other writers do not.
func escape[T ~string](text T, asGoDoes bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(asGoDoes)
	_ = encoder.Encode(text) // Every string has a form.
	return strings.TrimSuffix(quoted.String()[1:], "\"\n")
}
