package redact

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Mask stands in for a credential.
const Mask = "***"

// maxPasses bounds the search for a result that masking leaves alone. A credential may hold a quote,
// so masking it can change how the rest reads. What still changes after so many passes is masked whole.
const maxPasses = 6

// Text masks the credentials in a script, a message, JSON or any other text.
func Text(text string) string {
	for range maxPasses {
		masked := maskText(text)
		if masked == text {
			return text
		}
		text = masked
	}
	return Mask
}

// Args masks the credentials in a command's arguments, of which the first may be its program. It returns a new
// slice. It knows where each argument ends, so it finds more than [Text] would in the joined line.
func Args(args []string) []string {
	for range maxPasses {
		masked := maskArgs(args)
		if slices.Equal(masked, args) {
			return masked
		}
		args = masked
	}
	return slices.Repeat([]string{Mask}, len(args))
}

// span is the bytes of a text from start up to end. One that is empty stands for none.
type span struct{ start, end int }

func (s span) isEmpty() bool { return s.end <= s.start }

func (s span) of(text string) string { return text[s.start:s.end] }

func maskText(text string) string {
	found := slices.Concat(findKeyBlocks(text), findTokens(text), findURLPasswords(text), findNamed(text), findOptions(text))
	if len(found) == 0 {
		return text
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for i, s := range found {
		if i == 0 || s.start > done {
			out.WriteString(text[done:s.start])
			out.WriteString(Mask)
		}
		done = max(done, s.end)
	}
	out.WriteString(text[done:])
	return out.String()
}

func maskArgs(args []string) []string {
	masked := slices.Clone(args)
	var running command
	for i, arg := range args {
		start, found := running.next(arg)
		if !found {
			start, found = namedArgument(args[:i], arg)
		}
		if found {
			arg = arg[:start] + Mask
		}
		masked[i] = Text(arg)
		if p := programCalled(fromEnd(args[:i], 1), path.Base(arg)); p != nil {
			running = command{program: p}
		}
	}
	return masked
}

// namedArgument finds a credential that runs to the end of arg, whatever spaces and quotes it holds.
func namedArgument(before []string, arg string) (start int, found bool) {
	previous := fromEnd(before, 1)
	if takesValue(fromEnd(before, 2), previous) && !strings.HasPrefix(arg, "--") && !isShortOption(arg) {
		if isCredential(classify(previous), arg) {
			return 0, true
		}
	}
	name, value, _ := strings.Cut(arg, "=")
	if !isName(name) || !isCredential(classify(name), value) {
		return 0, false
	}
	switch {
	case isFlag(name):
		return len(name) + 1, true
	case name != strings.ToUpper(name), isScriptFlag(previous):
		return 0, false
	case !strings.ContainsAny(value, " \t\n"):
		return len(name) + 1, true
	}
	// "API_KEY=a b" may as well be a script that runs b.
	program := path.Base(fromEnd(before, len(before)))
	return len(name) + 1, takesVariable(previous) || program == "env" || program == "make"
}

// fromEnd returns the nth word from the end, or "".
func fromEnd(words []string, n int) string {
	if n < 1 || n > len(words) {
		return ""
	}
	return words[len(words)-n]
}

// isScriptFlag knows a shell's -c, alone or as in -lc.
func isScriptFlag(word string) bool { return isShortOption(word) && strings.HasSuffix(word, "c") }

// takesVariable reports whether word is followed by one NAME=VALUE.
func takesVariable(word string) bool {
	return isOneOf(word, "-e", "--env", "--build-arg", "env", "export")
}

// takesValue reports whether the word after name is its value: it is a flag, or is as in `config set api_key VALUE`.
func takesValue(previous, name string) bool {
	if !isName(name) {
		return false
	}
	return isFlag(name) || previous == "set" && !isPlainWord(name)
}
