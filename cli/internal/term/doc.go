// Package term writes to a terminal or a pipe, and knows nothing of commands.
//
// An [Output] is a buffered stream. On a terminal it escapes control characters in every
// string that it prints, since file names and messages come from untrusted programs. Text
// that is already escaped, and perhaps coloured, has the type [Painted].
//
// A [Table] and a [JSONList] stream rows to an Output. A [Pager] and a [Progress] bar take
// over the terminal, so the caller decides when each may run.
package term
