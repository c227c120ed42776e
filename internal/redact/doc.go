// Package redact masks the credentials in a command, so that it can be recorded and shared.
//
// A credential is known by its name (a flag, a header, a variable, a field or a query parameter), by its
// place (in a URL, in a private-key block, or after a short option of a well-known program), or by its shape.
// A secret that has none of these, such as a bare word among the arguments, is not found.
//
// Each credential becomes [Mask], and every other byte stays. Masking twice changes nothing more.
// The scanners are written by hand, so they take linear time and there is nothing to compile at start-up.
package redact
