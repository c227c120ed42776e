package gitbridge

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snap/snap/objects"
)

// ownHeader names, in an exported commit, the snap commit that it came
// from. git keeps it in a clone and drops it on a rebase, when the commit is no longer that one.
const ownHeader = "snap-id"

// textObject is a git commit or tag. Its header and message together are its exact bytes.
type textObject struct{ header, message string }

func parseObject(data string) textObject {
	if i := strings.Index(data, "\n\n"); i >= 0 {
		return textObject{data[:i+2], data[i+2:]}
	}
	return textObject{header: data}
}

func (o textObject) bytes() []byte { return []byte(o.header + o.message) }

// field returns the first line of the first header with that name.
func (o textObject) field(name string) string {
	for line := range strings.Lines(o.header) {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			return strings.TrimSuffix(value, "\n")
		}
	}
	return ""
}

// parents are, as for git, only the lines that directly follow the tree.
func (o textObject) parents() (ids []Hash) {
	_, rest, _ := strings.Cut(o.header, "\n")
	for line := range strings.Lines(rest) {
		value, ok := strings.CutPrefix(line, "parent ")
		if !ok {
			break
		}
		ids = append(ids, plumbing.NewHash(strings.TrimSpace(value)))
	}
	return ids
}

// own returns the snap id that the object claims to have been exported from.
func (o textObject) own() (objects.ID, bool) {
	text, _, _ := strings.Cut(o.field(ownHeader), " ")
	id, err := objects.ParseID(text)
	return id, err == nil
}

// parseSignature makes what it can of any line. The exact bytes are kept elsewhere.
func parseSignature(line string) objects.Signature {
	name, rest, _ := strings.Cut(line, "<")
	email, rest, _ := strings.Cut(rest, ">")
	var seconds int64
	var zone int
	_, _ = fmt.Sscan(rest[strings.LastIndexByte(rest, '>')+1:], &seconds)
	if fields := strings.Fields(rest); len(fields) > 1 {
		zone, _ = strconv.Atoi(fields[len(fields)-1])
	}
	const year9999 = 253402000000
	if zone < -2359 || zone > 2359 {
		zone = 0
	}
	when := time.Unix(min(max(seconds, 0), year9999), 0).In(time.FixedZone("", zone/100*3600+zone%100*60))
	return objects.Signature{Name: strings.TrimSpace(name), Email: email, When: when}
}

// formatSignature keeps a name from ending its field or its line.
func formatSignature(s objects.Signature) string {
	clean := func(text string) string {
		return strings.TrimSpace(strings.NewReplacer("<", "", ">", "", "\n", " ", "\r", " ", "\x00", "").Replace(text))
	}
	return fmt.Sprintf("%s <%s> %d %s", cmp.Or(clean(s.Name), "unknown"), clean(s.Email), max(s.When.Unix(), 0), s.When.Format("-0700"))
}

// formatMessage ends a message with a newline. git allows no NUL in one.
func formatMessage(message string) string {
	message = strings.ReplaceAll(message, "\x00", "")
	if message != "" && !strings.HasSuffix(message, "\n") {
		message += "\n"
	}
	return message
}

const (
	runTrailer  = "Snap-Run: "
	spanTrailer = "Snap-Span: "
	spanFields  = "id=%q name=%q dir=%q status=%q exit=%d start=%q end=%q"
	argsTrailer = "Snap-Args:"
	timeLayout  = "2006-01-02T15:04:05.000Z07:00"
)

func formatRun(run string) string {
	if strings.HasPrefix(run, `"`) || strings.TrimSpace(run) != run || strings.ContainsFunc(run, unicode.IsControl) {
		run = strconv.Quote(run)
	}
	return runTrailer + run + "\n"
}

func formatTrailers(s objects.Span) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s"+spanTrailer+spanFields+"\n",
		formatRun(s.Run), s.ID, s.Name, s.Dir, s.Status, s.ExitCode, s.Start.Format(timeLayout), s.End.Format(timeLayout))
	if len(s.Args) > 0 {
		text.WriteString(argsTrailer)
		for _, arg := range s.Args {
			fmt.Fprintf(&text, " %q", arg)
		}
		text.WriteString("\n")
	}
	return text.String()
}

// span reads the trailers back. In a commit that snap exported with no span, lines
// that look like them are only the words of its author.
func (o textObject) span() *objects.Span {
	at := strings.LastIndex(o.message, "\n"+runTrailer)
	if own := o.field(ownHeader); at < 0 || own != "" && !strings.HasSuffix(own, " span") {
		return nil
	}
	var s objects.Span
	var start, end string
	for line := range strings.Lines(o.message[at+1:]) {
		line = strings.TrimRight(line, "\r\n")
		if run, ok := strings.CutPrefix(line, runTrailer); ok {
			s.Run = run
			if strings.HasPrefix(run, `"`) {
				s.Run, _ = strconv.Unquote(run)
			}
		} else if fields, ok := strings.CutPrefix(line, spanTrailer); ok {
			_, _ = fmt.Sscanf(fields, spanFields, &s.ID, &s.Name, &s.Dir, &s.Status, &s.ExitCode, &start, &end) // end shows whether it got there.
		} else if args, ok := strings.CutPrefix(line, argsTrailer); ok {
			for quoted, err := strconv.QuotedPrefix(strings.TrimSpace(args)); err == nil; quoted, err = strconv.QuotedPrefix(args) {
				arg, _ := strconv.Unquote(quoted)
				s.Args = append(s.Args, arg)
				args = strings.TrimSpace(strings.TrimSpace(args)[len(quoted):])
			}
		}
	}
	var startErr, endErr error
	s.Start, startErr = time.Parse(timeLayout, start)
	s.End, endErr = time.Parse(timeLayout, end)
	if startErr != nil || endErr != nil || s.Run == "" {
		return nil
	}
	if _, err := objects.DecodeSpan(objects.EncodeSpan(s)); err != nil {
		return nil
	}
	return &s
}
