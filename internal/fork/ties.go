package fork

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Tie is something that keeps a fork from standing alone.
type Tie struct {
	Path, Why string
}

// telltales are the files in which tools are known to keep a project's absolute path, by their places in a private folder.
var telltales = []struct{ pattern, why string }{
	{pattern: "bin/activate", why: "its scripts run the original's Python, and pip would install there; make it afresh"},
	{pattern: "lib/python*/site-packages/*.pth", why: "it imports the original's sources; install the project again"},
	{pattern: "lib/python*/site-packages/__editable__*.py", why: "it imports the original's sources; install the project again"},
	{pattern: "CMakeCache.txt", why: "CMake would build the original's sources there; configure it afresh"},
	{pattern: "*/CMakeCache.txt", why: "CMake would build the original's sources there; configure it afresh"},
	{pattern: "config.status", why: "it was configured for the original; configure it afresh"},
	{pattern: "meson-info/meson-info.json", why: "Meson would build the original's sources there; set it up afresh"},
	{pattern: "project.assets.json", why: "it was restored for the original; restore it again"},
	{pattern: ".bin/*", why: "its scripts name the original's packages; install them again"},
}

const namesOriginal = "it names the original's path"

// Ties looks for the original's path in its outermost private files, in git's settings, and wherever tools are known to keep it.
// It reads little else, so its cost does not grow with what a private folder holds.
func Ties(origin string, private []string) (ties []Tie) {
	const mostRead = 2000
	files := os.DirFS(origin)
	mentions := func(path string) bool {
		text := readStart(filepath.Join(origin, path))
		return !bytes.Contains(text, []byte{0}) && namesFolder(text, origin)
	}
	for _, path := range append([]string{".git/config"}, private[:min(len(private), mostRead)]...) {
		if workdir.StatusOf(filepath.Join(origin, path)).Type != objects.Dir {
			if mentions(path) && filepath.Ext(path) != ".log" {
				ties = append(ties, Tie{Path: path, Why: namesOriginal})
			}
			continue
		}
		folder, err := fs.Sub(files, path)
		if err != nil {
			continue
		}
		for _, t := range telltales {
			if strings.HasPrefix(t.pattern, "*/") && !strings.Contains(strings.ToLower(path), "build") { // It would visit every package.
				continue
			}
			found, _ := fs.Glob(folder, t.pattern) // The patterns are constant.
			if slices.ContainsFunc(found, func(name string) bool { return mentions(objects.Join(path, name)) }) {
				ties = append(ties, Tie{Path: path, Why: t.why})
				break
			}
		}
	}
	return ties
}

// namesFolder tells a folder's path from that of a neighbour whose name is longer.
func namesFolder(text []byte, folder string) bool {
	for {
		var found bool
		_, text, found = bytes.Cut(text, []byte(folder))
		if !found {
			return false
		}
		next, _ := utf8.DecodeRune(text)
		if len(text) == 0 || !unicode.IsLetter(next) && !unicode.IsDigit(next) && !strings.ContainsRune("-_.", next) {
			return true
		}
	}
}

// readStart returns the start of a regular file, or nothing.
func readStart(file string) []byte {
	if workdir.StatusOf(file).Type != objects.File {
		return nil
	}
	f, err := os.Open(file)
	if err != nil {
		return nil
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, 64<<10)) // What could be read will do.
	return text
}
