package redact

import "strings"

// shape is how an issuer's tokens begin, and how many bytes at least follow that.
type shape struct {
	prefixes []string
	length   int
}

// shapes is data alone, which costs nothing at start-up.
var shapes = [...]shape{
	{prefixes: []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"}, length: 20},         // GitHub
	{prefixes: []string{"glpat-", "glrt-", "gldt-", "glptt-"}, length: 20},                          // GitLab
	{prefixes: []string{"xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xapp-"}, length: 16}, // Slack
	{prefixes: []string{"sk-"}, length: 20},                                                         // OpenAI and Anthropic
	{prefixes: []string{"sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"}, length: 16},      // Stripe
	{prefixes: []string{"AIza", "GOCSPX-"}, length: 24},                                             // Google
	{prefixes: []string{"npm_", "pypi-", "hf_", "dckr_pat_", "dop_v1_", "gsk_", "xai-", "shpat_", "lin_api_", "tskey-"}, length: 24},
	{prefixes: []string{"AGE-SECRET-KEY-"}, length: 40},
}

// shortestToken is the length of the shortest of any shape.
const shortestToken = 20

// findTokens finds the tokens that can be told by their shape alone.
func findTokens(text string) []span {
	var found []span
	for word := nextWord(text, 0, isTokenByte); !word.isEmpty(); word = nextWord(text, word.end, isTokenByte) {
		if parts := dottedParts(word.of(text)); parts > 0 {
			if end, whole := skipParts(text, word.end, parts); whole && end-word.start >= 2*shortestToken {
				word.end = end
				found = append(found, word)
			}
		} else if isToken(word.of(text)) {
			found = append(found, word)
		}
	}
	return append(found, findWebhooks(text)...)
}

func isToken(word string) bool {
	if len(word) < shortestToken {
		return false
	}
	if len(word) == 20 && hasAnyPrefix(word, "AKIA", "ASIA") { // AWS
		return consistsOf(word, func(c byte) bool { return isUpper(c) || isDigit(c) })
	}
	for _, s := range shapes {
		for _, prefix := range s.prefixes {
			if rest, found := strings.CutPrefix(word, prefix); found {
				return len(rest) >= s.length && !isWords(rest)
			}
		}
	}
	return false
}

// isWords reports whether text is like the end of sk-learn-for-beginners-2026 or npm_config_update_notifier.
func isWords(text string) bool {
	return longestRun(text, isAlphanumeric) < 16 && longestRun(text, isUpper) == 0 && longestRun(text, isDigit) < 9
}

// dottedParts is how many more parts, each after a dot, a token that begins with word has.
func dottedParts(word string) int {
	switch {
	case strings.HasPrefix(word, "eyJ"), word == "SG": // A JSON Web Token, and SendGrid.
		return 2
	case word == "ya29", word == "hvs": // Google's OAuth, and Vault.
		return 1
	}
	return 0
}

func skipParts(text string, i, parts int) (end int, whole bool) {
	for range parts {
		if byteAt(text, i) != '.' {
			return i, false
		}
		i = skip(text, i+1, isTokenByte)
	}
	return i, true
}

// findWebhooks finds the URLs whose path is their secret.
func findWebhooks(text string) []span {
	var found []span
	isPathByte := func(c byte) bool { return isTokenByte(c) || c == '/' }
	for _, prefix := range [...]string{"hooks.slack.com/services/", "discord.com/api/webhooks/"} {
		for i := indexAfter(text, 0, prefix); i >= 0; i = indexAfter(text, i, prefix) {
			if value := (span{start: i, end: skip(text, i, isPathByte)}); looksRandom(value.of(text)) {
				found = append(found, value)
			}
		}
	}
	return found
}

// indexAfter returns the end of the first marker at or after i, or -1.
func indexAfter(text string, i int, marker string) int {
	at := strings.Index(text[i:], marker)
	if at < 0 {
		return -1
	}
	return i + at + len(marker)
}

// findKeyBlocks finds what lies between the BEGIN and END lines of each private key.
func findKeyBlocks(text string) []span {
	const dashes = "-----"
	isBase64 := func(c byte) bool { return isAlphanumeric(c) || isAnyOf(c, "+/=") }
	var found []span
	for i := indexAfter(text, 0, dashes+"BEGIN "); i >= 0; i = indexAfter(text, i, dashes+"BEGIN ") {
		start := indexAfter(text, i, dashes)
		if start < 0 || !strings.Contains(text[i:start], "PRIVATE KEY") {
			continue
		}
		body, after, _ := strings.Cut(text[start:], dashes)
		if quote := strings.IndexAny(body, `"'`); quote >= 0 && !strings.HasPrefix(after, "END") {
			body = strings.TrimSuffix(body[:quote], `\`) // It was cut short.
		}
		// A command that looks for keys has the lines, and nothing like a key between them.
		if longestRun(body, isBase64) >= 16 {
			found = append(found, trimSpace(text, span{start: start, end: start + len(body)}))
		}
	}
	return found
}

// trimSpace takes white space, plain or escaped, from both ends of a span that holds something else too.
func trimSpace(text string, s span) span {
	for {
		switch {
		case isSpace(text[s.start]):
			s.start++
		case isEscapedSpace(text, s.start):
			s.start += 2
		case isSpace(text[s.end-1]):
			s.end--
		case isEscapedSpace(text, s.end-2):
			s.end -= 2
		default:
			return s
		}
	}
}

// findURLPasswords finds the password in SCHEME://USER:PASSWORD@HOST, and a key that stands in the user's place.
func findURLPasswords(text string) []span {
	var found []span
	for i := indexAfter(text, 0, "://"); i >= 0; i = indexAfter(text, i, "://") {
		end := i
		for end < len(text) && !isSpace(text[end]) && !isQuote(text[end]) && !strings.HasPrefix(text[end:], "://") {
			end++
		}
		if s := passwordIn(text[i:end]); !s.isEmpty() {
			found = append(found, span{start: i + s.start, end: i + s.end})
		}
	}
	return found
}

// passwordIn takes a URL from just after its scheme.
func passwordIn(url string) span {
	authority := url[:skip(url, 0, func(c byte) bool { return !isAnyOf(c, "/?#") })]
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		// A password may hold a slash that should have been escaped. It then reads as a port that is no number.
		_, port, _ := strings.Cut(authority, ":")
		if port == "" || consistsOf(port, isDigit) || strings.HasPrefix(url, "[") {
			return span{}
		}
		at = strings.IndexByte(url, '@')
	}
	if at < 0 || strings.HasPrefix(url[at:], "@sha256:") { // That is an image's tag and digest.
		return span{}
	}
	user, value, _ := strings.Cut(url[:at], ":")
	switch {
	case isOneOf(value, "", "x-oauth-basic") && looksRandom(user) && !isReference(user):
		return span{end: len(user)}
	case isReference(value), value == "x-oauth-basic":
		return span{}
	}
	return span{start: len(user) + 1, end: at}
}
