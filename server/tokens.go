package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/snap/snap/internal/fault"
)

// Token is a caller that HTTP accepts. Its name goes to the reflog and to policies.
type Token struct {
	Name, Secret string
	ReadOnly     bool
	// Labels, unless it is empty, limits the labels and tags that it may move to
	// those that start with one of these prefixes, which are separated by commas.
	Labels  string
	Expires time.Time // zero for never
}

// ReadTokens reads lines of the form "NAME read-only SECRET" or "NAME read-write SECRET", which may go on
// with labels=PREFIX,… and expires=DATE. It passes over blank ones and those that start with #.
func ReadTokens(r io.Reader) ([]Token, error) {
	tokens, err := readSoundTokens(r)
	if err != nil {
		return nil, err
	}
	return tokens, nil
}

// readSoundTokens returns the tokens of the sound lines, and what is wrong with the first that is not.
func readSoundTokens(r io.Reader) (tokens []Token, problem error) {
	const longestFile = 1 << 20
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), longestFile+1))
	if err != nil {
		return nil, err
	}
	if len(text) > longestFile {
		return nil, errors.New("it is over 1 MiB")
	}
	for i, line := range strings.Split(string(text), "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		t, err := parseToken(words, i+1)
		if err == nil && slices.ContainsFunc(tokens, func(earlier Token) bool { return earlier.Secret == t.Secret }) {
			err = fmt.Errorf("the secret on line %d is on an earlier line too", i+1)
		}
		if err == nil {
			tokens = append(tokens, t)
		} else if problem == nil {
			problem = err
		}
	}
	if len(tokens) == 0 && problem == nil {
		return nil, errors.New("it has no token")
	}
	return tokens, problem
}

// parseToken never repeats a word in its error, since any may be a secret in the wrong place.
func parseToken(words []string, line int) (Token, error) {
	const shortest = 16
	if len(words) < 3 || !strings.EqualFold(words[1], "read-only") && !strings.EqualFold(words[1], "read-write") {
		return Token{}, fmt.Errorf("line %d is not NAME, then read-only or read-write, then SECRET", line)
	}
	if len(words[2]) < shortest {
		return Token{}, fmt.Errorf("the secret on line %d has under %d characters", line, shortest)
	}
	t := Token{Name: words[0], Secret: words[2], ReadOnly: strings.EqualFold(words[1], "read-only")}
	for _, word := range words[3:] {
		key, value, _ := strings.Cut(word, "=")
		switch key = strings.ToLower(key); {
		case key == "labels" && t.Labels == "":
			if slices.Contains(strings.Split(value, ","), "") || strings.Contains(value, "*") {
				return Token{}, fmt.Errorf("on line %d, labels= takes plain prefixes and commas, such as labels=ci/,builds/", line)
			}
			t.Labels = value
		case key == "expires" && t.Expires.IsZero():
			t.Expires = parseExpiry(value)
			if t.Expires.IsZero() {
				return Token{}, fmt.Errorf("on line %d, expires= takes a day or a time, such as 2027-01-31 or 2027-01-31T18:00:00Z", line)
			}
		default:
			return Token{}, fmt.Errorf("line %d is not NAME, then read-only or read-write, then SECRET, then at most one labels= and one expires=", line)
		}
	}
	return t, nil
}

// parseExpiry takes a day for its start in UTC. It returns zero for anything that it cannot read.
func parseExpiry(text string) time.Time {
	layout := time.RFC3339
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	at, _ := time.Parse(layout, strings.ToUpper(text))
	return at
}

// tokenFile is the tokens of a file as it was last read.
type tokenFile struct {
	mu     sync.Mutex
	info   fs.FileInfo // nil if it could not be found
	isRead bool
	tokens []Token
}

// hasTokens reports whether only the callers with a token are accepted, even if there is no such caller now.
func (s *Server) hasTokens() bool { return len(s.options.Tokens) > 0 || s.options.TokenFile != "" }

// ReloadTokens reads [Options.TokenFile] again, though it does not seem to have changed.
func (s *Server) ReloadTokens() {
	s.file.mu.Lock()
	s.file.isRead = false
	s.file.mu.Unlock()
	s.tokens()
}

// tokens returns the callers that are accepted now. A line that is taken out of the
// file must stop working even if another line is wrong, so the old list is never kept.
func (s *Server) tokens() []Token {
	if s.options.TokenFile == "" {
		return s.options.Tokens
	}
	f := &s.file
	f.mu.Lock()
	defer f.mu.Unlock()
	info, _ := os.Stat(s.options.TokenFile) // Opening it reports the failure.
	if f.isRead && isSameVersion(info, f.info) {
		return f.tokens
	}
	tokens, err := readTokenFile(s.options.TokenFile)
	f.info, f.isRead = info, true
	f.tokens = slices.Concat(s.options.Tokens, tokens)
	if err != nil {
		s.options.Logger.Error("some tokens cannot be used", "file", s.options.TokenFile, "accepted", len(tokens), "error", err)
	} else {
		s.options.Logger.Info("read the tokens", "file", s.options.TokenFile, "accepted", len(tokens))
	}
	return f.tokens
}

func isSameVersion(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func readTokenFile(path string) ([]Token, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readSoundTokens(file)
}

// caller finds who sent a request, or says why it is refused. With no tokens that is anyone, who may write.
func (s *Server) caller(header http.Header) (Token, error) {
	if !s.hasTokens() {
		return Token{Name: s.options.Caller}, nil
	}
	scheme, secret, _ := strings.Cut(header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(strings.TrimSpace(secret)))
	var who Token
	for _, t := range s.tokens() {
		want := sha256.Sum256([]byte(t.Secret))
		if subtle.ConstantTimeCompare(given[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer") {
			who = t
		}
	}
	switch {
	case who.Secret == "":
		return Token{}, fault.New(errNoToken, "the request has no bearer token that this server knows").
			Advise("send `Authorization: Bearer SECRET`; snap sends $SNAP_TOKEN")
	case !who.Expires.IsZero() && !time.Now().Before(who.Expires):
		return who, fault.New(errNoToken, "the token %q expired at %s", who.Name, who.Expires.UTC().Format(time.RFC3339)).
			Advise("ask whoever runs the server for another")
	}
	return who, nil
}
