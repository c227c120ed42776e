package repo

// RunCommits lets tests outside the package reach what revert relies on.
var RunCommits = (*Store).runCommits
