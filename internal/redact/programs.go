package redact

import (
	"path"
	"strings"
)

// form is how an option holds a credential.
type form int

const (
	attached    form = iota + 1 // -pVALUE. With a space, the program asks for it instead.
	anyhow                      // -pVALUE or -p VALUE
	afterColon                  // -u USER:VALUE
	cookiePairs                 // -b NAME=VALUE
)

// program gives the form of each option that holds a credential, and 0 for any other.
// Such short names mean something else to other programs: -p is more often a port.
type program func(option string) form

// programCalled returns the program that a word names, or nil if it has no such options.
func programCalled(previous, word string) program {
	switch word {
	case "mysql", "mysqldump", "mysqladmin", "mysqlimport", "mysqlcheck", "mariadb", "mariadb-dump", "7z", "7za":
		return only("-p", attached)
	case "mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport", "sshpass":
		return only("-p", anyhow)
	case "redis-cli", "valkey-cli":
		return only("-a", anyhow)
	case "sqlcmd", "zip", "unzip":
		return only("-P", anyhow)
	case "curl":
		return curl
	case "login":
		if isOneOf(path.Base(previous), "docker", "podman", "nerdctl", "buildah", "skopeo", "registry", "oc", "az", "cf") {
			return only("-p", anyhow)
		}
	}
	return nil
}

func only(name string, f form) program {
	return func(option string) form {
		if option == name {
			return f
		}
		return 0
	}
}

func curl(option string) form {
	switch option {
	case "-u", "-U", "--user", "--proxy-user":
		return afterColon
	case "-b":
		return cookiePairs
	}
	if strings.TrimLeft(option, "-fsSLkiv") == "u" {
		return afterColon // It ends a cluster of switches, as in -sSu.
	}
	return 0
}

// command follows the arguments of one program. The zero command finds nothing.
type command struct {
	program program
	pending form // That of the previous argument, if it was an option that awaits its value.
}

// next takes the next argument, and returns where in it a credential starts.
func (c *command) next(arg string) (start int, found bool) {
	if c.program == nil {
		return 0, false
	}
	f := c.pending
	c.pending = 0
	if f == 0 {
		f, start = c.option(arg)
	}
	switch {
	case f == 0, f == attached && start == len(arg):
		return 0, false
	case start == len(arg):
		c.pending = f
		return 0, false
	case isNumberPair(arg[start:]): // The program's name was that of a container, and these are its ports or its user.
		return 0, false
	case f == cookiePairs:
		return start, isCredential(cookie, arg[start:])
	case f == afterColon:
		return passwordAfterUser(arg, start)
	}
	c.program = nil // There is one password, and sshpass goes on to a command with options of its own.
	return start, isCredential(password, arg[start:])
}

// option returns the form of the option that arg begins with, and where its value would start.
func (c *command) option(arg string) (form, int) {
	if !isFlag(arg) {
		if isOneOf(arg, "ssh", "scp", "sftp", "rsync") {
			c.program = nil // sshpass had its password from elsewhere.
		}
		return 0, 0
	}
	if f := c.program(arg); f != 0 {
		return f, len(arg)
	}
	if name, _, found := strings.Cut(arg, "="); found && c.program(name) != 0 {
		return c.program(name), len(name) + 1
	}
	return c.program(arg[:min(2, len(arg))]), 2
}

// passwordAfterUser looks at USER:PASSWORD from start. With no password, the user may be a key.
func passwordAfterUser(arg string, start int) (int, bool) {
	user, value, _ := strings.Cut(arg[start:], ":")
	if value == "" {
		return start, looksRandom(user) && !isReference(user) && !strings.Contains(user, "@")
	}
	return start + len(user) + 1, isCredential(password, value)
}

func isNumberPair(text string) bool {
	first, second, _ := strings.Cut(text, ":")
	return consistsOf(first, isDigit) && consistsOf(second, isDigit)
}

// findOptions finds the commands in a script whose options hold credentials.
func findOptions(text string) []span {
	var found []span
	previous := ""
	for word := nextWord(text, 0, isNameByte); !word.isEmpty(); {
		end := word.end
		if p := programCalled(previous, word.of(text)); p != nil {
			found, end = appendOptions(found, text, end, command{program: p})
		}
		previous = word.of(text)
		word = nextWord(text, end, isNameByte)
	}
	return found
}

// appendOptions reads a command's arguments from i, and returns where it stopped.
func appendOptions(found []span, text string, i int, c command) ([]span, int) {
	for c.program != nil {
		// A list, as in ["curl", "-u", "…"], has a quote and a comma after each word.
		if quote := quoteAt(text, i); quote != "" && byteAt(text, i+len(quote)) == ',' {
			i += len(quote) + 1
		} else if !isBlank(byteAt(text, i)) {
			break
		}
		arg, end := shellWord(text, skipContinuation(text, skip(text, i, isBlank)))
		if end <= i || programCalled("", arg.of(text)) != nil && c.pending == 0 && quoteAt(text, end) == "" {
			break
		}
		if start, isSecret := c.next(arg.of(text)); isSecret {
			value := span{start: arg.start + start, end: arg.end}
			if quoteAt(text, value.start) != "" {
				value, _ = valueAt(text, value.start)
			}
			if !value.isEmpty() {
				found = append(found, value)
			}
		}
		i = end
	}
	return found, i
}

// shellWord reads the argument at i, less any quotes around it all. In a list, end is before its closing quote.
func shellWord(text string, i int) (arg span, end int) {
	if quote := quoteAt(text, i); quote != "" {
		arg = span{start: i + len(quote), end: closingQuote(text, i+len(quote), quote)}
		switch {
		case arg.end < 0:
			return span{}, 0
		case byteAt(text, arg.end+len(quote)) == ',':
			return arg, arg.end
		}
		return arg, arg.end + len(quote)
	}
	arg = bareValue(text, i)
	// Its value may have quotes of its own, as in -p'…' and user:"…".
	quote := quoteAt(text, arg.end)
	if quote != "" && (isShortOption(arg.of(text)) || hasAnySuffix(arg.of(text), ":", "=")) && !isSpace(byteAt(text, arg.end+len(quote))) {
		if closing := closingQuote(text, arg.end+len(quote), quote); closing >= 0 {
			arg.end = closing + len(quote)
		}
	}
	return arg, arg.end
}
