package objects

// GitModeDir is how a git tree spells the mode of a directory.
const GitModeDir = "40000"

// GitMode is the mode that git would record for e, and "" if there is no e.
func GitMode(e Entry) string {
	switch {
	case !e.Exists():
		return ""
	case e.Type == Dir:
		return GitModeDir
	case e.Type == Symlink:
		return "120000"
	case e.Type == Gitlink:
		return "160000"
	case e.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}
