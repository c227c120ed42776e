package ignore

// Pattern is one line of an ignore file, by itself. git's attributes files use the same patterns.
type Pattern struct{ file *file }

// NewPattern reads a pattern of a file that lies in the directory dir.
func NewPattern(dir, text string) Pattern {
	f := &file{names: literals{}, paths: literals{}}
	if dir != "" {
		f.prefix = dir + "/"
	}
	if len(text) <= maxPattern {
		f.add(text, 1<<1)
	}
	return Pattern{file: f}
}

// MatchesFile reports whether the pattern names the file at path itself, and not only a directory above it.
func (p Pattern) MatchesFile(path string) bool { return p.file.decide(path, false).excludes() }
