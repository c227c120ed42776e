// Package gittrust keeps snap from having git run a program that a run put there.
//
// A sandboxed run can write a checkout's hooks and settings, and an import, export or ship runs git with
// no sandbox. So each span is surveyed at both ends. A survey lists the checkout's programs: each hook, each
// setting that names a program, and each file in the checkout that such a setting names. A program is known
// by its name and content, and not by where the checkout is.
//
// What a span adds to the list is suspect. [Record.Require] refuses while a suspect program is in place. Undoing
// the run takes it away, a person who rewrites it makes it their own, and accepting it clears it.
//
// git reads the settings, and its answer is kept by the file's hash. So a survey starts git only for a file that has changed.
package gittrust
