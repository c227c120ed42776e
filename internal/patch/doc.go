// Package patch writes changes in git's patch format, as plain bytes that `git apply` accepts.
//
// A change has two sides, which are read through a [merge.Opener]. [Write] gives unified hunks
// if both are text, and otherwise a note or git's binary form. What git cannot express goes in
// comment lines. [Count] gives the same change as numbers of lines, and [Unified] compares two texts.
package patch
