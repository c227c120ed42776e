// Package private holds only tests. They use the SDK as a program would, and require that what a run does to
// ignored files, to git's folder and to attributes is named, and can be undone without harm to later work.
//
// They pass for root and for an ordinary user. The runs are shell scripts, and git is the real one.
package private
