package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Token is a caller that HTTP accepts. Its name goes to the reflog and to policies.
type Token struct {
	Name, Secret string
	ReadOnly     bool
}

// ReadTokens reads lines of the form "NAME read-only SECRET" or "NAME read-write SECRET",
// and passes over blank ones and those that start with #.
func ReadTokens(r io.Reader) (tokens []Token, err error) {
	const shortest, longestFile = 16, 1 << 20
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
		switch {
		case len(words) != 3 || !strings.EqualFold(words[1], "read-only") && !strings.EqualFold(words[1], "read-write"):
			return nil, fmt.Errorf("line %d is not NAME, then read-only or read-write, then SECRET", i+1)
		case len(words[2]) < shortest:
			return nil, fmt.Errorf("the secret on line %d has under %d characters", i+1, shortest)
		case slices.ContainsFunc(tokens, func(t Token) bool { return t.Secret == words[2] }):
			return nil, fmt.Errorf("the secret on line %d is on an earlier line too", i+1)
		}
		tokens = append(tokens, Token{Name: words[0], Secret: words[2], ReadOnly: strings.EqualFold(words[1], "read-only")})
	}
	if len(tokens) == 0 {
		return nil, errors.New("it has no token")
	}
	return tokens, nil
}

// caller finds who sent a request. With no tokens that is anyone, who has no name and may write.
func (s *Server) caller(header http.Header) (who Token, known bool) {
	scheme, secret, _ := strings.Cut(header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(strings.TrimSpace(secret)))
	for _, t := range s.options.Tokens {
		want := sha256.Sum256([]byte(t.Secret))
		if subtle.ConstantTimeCompare(given[:], want[:]) == 1 && t.Secret != "" && strings.EqualFold(scheme, "Bearer") {
			who = t
			known = true
		}
	}
	return who, known || len(s.options.Tokens) == 0
}
