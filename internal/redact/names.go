package redact

import "strings"

// kind is what a name says of its value.
type kind int

const (
	ordinary      kind = iota
	password           // Any word may be one, even a short number.
	secret             // A token or a key.
	secretOrPath       // A key, or the path of the file that holds it.
	cookie             // NAME=VALUE pairs, or the name of the file that holds them.
	authorization      // A secret that may follow a scheme, such as Bearer.
)

// maxName bounds how much of a name is read. Its end is what counts.
const maxName = 64

func isName(word string) bool { return consistsOf(word, isNameByte) }

func isFlag(name string) bool { return strings.HasPrefix(name, "-") }

func isShortOption(word string) bool {
	return len(word) <= 4 && isFlag(word) && consistsOf(word[1:], isLetter)
}

// isPlainWord reports whether a name could as well be a word of a sentence.
func isPlainWord(name string) bool { return consistsOf(name[1:], isLower) && isLetter(name[0]) }

// isHeader reports whether a name is spelt as HTTP's headers are.
func isHeader(name string) bool {
	return strings.HasPrefix(name, "x-") || isUpper(name[0]) && strings.Contains(name, "-")
}

// lastWords returns the last two words of a name such as X-Api-Key, API_KEY or apiKey, in lower case.
func lastWords(name string) (qualifier, last string) {
	name, last = cutLastWord(name)
	_, qualifier = cutLastWord(name)
	return qualifier, last
}

// cutLastWord passes over a number at the end, as in API_KEY_2.
func cutLastWord(name string) (rest, word string) {
	end := len(name)
	for end > 0 && !isLetter(name[end-1]) {
		end--
	}
	start := end
	for start > 0 && isLetter(name[start-1]) {
		start--
		if isUpper(name[start]) && (isLower(byteAt(name, start-1)) || isLower(byteAt(name, start+1))) {
			break
		}
	}
	return name[:start], strings.ToLower(name[start:end])
}

// classify judges a name by its last words, so that TOKEN_FILE and --max-tokens are ordinary.
func classify(name string) kind {
	name = name[max(0, len(name)-maxName):]
	qualifier, last := lastWords(name)
	switch {
	case isOneOf(qualifier, "no", "ask", "with", "without", "use", "show", "print", "skip", "require", "prompt", "has", "is", "enable", "disable"):
		return ordinary // It is a switch.
	case hasAnySuffix(last, "password", "passwd", "passphrase"), isOneOf(last, "sshpass", "storepass", "keypass", "requirepass"):
		return password
	case last == "pwd" && name != "PWD" && name != "pwd":
		return password
	case last == "authorization":
		return authorization
	case last == "cookie":
		return cookie
	case last == "credentials", last == "privatekey", last == "key" && isOneOf(qualifier, "private", "ssh", "deploy", "signing"):
		return secretOrPath
	case last == "token" && isOneOf(qualifier, "max", "min", "per", "next", "page", "eos", "bos", "pad", "unk", "sep", "mask", "stop", "start", "end"):
		return ordinary // It is a piece of text, or a place in a list.
	case hasAnySuffix(last, "token", "secret", "apikey", "accesskey", "secretkey", "authkey"):
		return secret
	case isOneOf(last, "pass", "credential", "bearer"), isOneOf(name, "_auth", "auth"), strings.HasSuffix(name, "SECRET_KEY_BASE"):
		return secret
	case isOneOf(last, "pat", "auth") && qualifier != "" && name == strings.ToUpper(name):
		return secret
	case last == "key" && isSecretKey(name, qualifier):
		return secret
	}
	return ordinary
}

// isSecretKey tells the keys that open something from those that sort or look up.
func isSecretKey(name, qualifier string) bool {
	if isOneOf(qualifier, "api", "access", "secret", "auth", "account", "app", "admin", "master", "encryption", "license", "licence", "subscription", "shared") {
		return true
	}
	// A variable is often named for its service, as STRIPE_KEY is.
	isVariable := qualifier != "" && name == strings.ToUpper(name)
	return isVariable && !isOneOf(qualifier, "public", "pub", "sort", "primary", "foreign", "partition", "cache", "object", "hash", "range", "group", "hot", "gpg", "s")
}

// isCredential reports whether a value that has a name of some kind is worth masking.
func isCredential(k kind, value string) bool {
	switch {
	case k == ordinary, value == "", isReference(value):
		return false
	case len(value) <= len("undefined") && isOneOf(strings.ToLower(value), "true", "false", "null", "none", "nil", "undefined", "yes", "no", "on", "off", "-"):
		return false
	case k == password:
		return true
	case k == cookie:
		return strings.Contains(value, "=") || looksRandom(value)
	case hasAnyPrefix(value, "./", "../", "~/", "id="), len(value) <= 4 && consistsOf(value, isDigit):
		return false
	case k == secretOrPath:
		return value[0] != '/' && !hasAnySuffix(value, ".json", ".pem", ".key") && !isOneOf(value, "include", "omit", "same-origin")
	}
	return true
}

// isReference reports whether text begins with what stands for a value kept elsewhere, such as $TOKEN.
func isReference(text string) bool {
	if hasAnyPrefix(text, "${", "$(", "{{", "`", `\$`, "$env:", "process.env", "os.environ") {
		return true
	}
	end := skip(text, 1, isVariableByte)
	switch byteAt(text, 0) {
	case '%':
		return end > 1 && byteAt(text, end) == '%'
	case '$':
		isVariable := end == 2 || end > 2 && !isDigit(text[1])
		return isVariable && (end == len(text) || endsWord(text, end) || isAnyOf(text[end], "/:@,"))
	}
	return false
}
