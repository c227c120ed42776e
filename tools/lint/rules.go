//go:build ruleguard

package lint

import "github.com/quasilyte/go-ruleguard/dsl"

// effectInIfHeader refuses a header that does something, and then tests something else.
// The only simple statement whose parent is an if statement is the one in its header.
func effectInIfHeader(m dsl.Matcher) {
	m.Match(`$_++`, `$_--`, `$_ <- $_`).
		Where(m["$$"].Node.Parent().Is("IfStmt")).
		Report(`move this statement out of the if header`)

	m.Match(
		`$_ += $_`, `$_ -= $_`, `$_ *= $_`, `$_ /= $_`, `$_ %= $_`,
		`$_ &= $_`, `$_ |= $_`, `$_ ^= $_`, `$_ &^= $_`, `$_ <<= $_`, `$_ >>= $_`,
	).Where(m["$$"].Node.Parent().Is("IfStmt")).
		Report(`move this op-assignment out of the if header`)

	// The several results of one call are not a tuple.
	m.Match(`$*_ = $_, $_, $*_`, `$*_ := $_, $_, $*_`).
		Where(m["$$"].Node.Parent().Is("IfStmt")).
		Report(`move this tuple assignment out of the if header`)
}

// The rules below need a pattern for the whole if statement. There is no wildcard for
// an else branch, so each form is spelled out, as far as one else-if and its else.

// callInIfHeader refuses a header that is a call or a receive.
func callInIfHeader(m dsl.Matcher) {
	m.Match(
		`if $s; $_ { $*_ }`,
		`if $s; $_ { $*_ } else { $*_ }`,
		`if $s; $_ { $*_ } else if $*_ { $*_ }`,
		`if $s; $_ { $*_ } else if $*_ { $*_ } else { $*_ }`,
	).Where(m["s"].Node.Is("ExprStmt")).
		Report(`move this statement out of the if header`)
}

// untestedInIfHeader refuses a header that sets up to three variables, of which the condition tests none.
func untestedInIfHeader(m dsl.Matcher) {
	const message = `the condition tests nothing that the if header sets; make them two statements`

	m.Match(
		`if $a = $_; $test { $*_ }`,
		`if $a = $_; $test { $*_ } else { $*_ }`,
		`if $a = $_; $test { $*_ } else if $*_ { $*_ }`,
		`if $a = $_; $test { $*_ } else if $*_ { $*_ } else { $*_ }`,
		`if $a := $_; $test { $*_ }`,
		`if $a := $_; $test { $*_ } else { $*_ }`,
		`if $a := $_; $test { $*_ } else if $*_ { $*_ }`,
		`if $a := $_; $test { $*_ } else if $*_ { $*_ } else { $*_ }`,
	).Where(!m["test"].Contains(`$a`)).Report(message)

	m.Match(
		`if $a, $b = $_; $test { $*_ }`,
		`if $a, $b = $_; $test { $*_ } else { $*_ }`,
		`if $a, $b = $_; $test { $*_ } else if $*_ { $*_ }`,
		`if $a, $b = $_; $test { $*_ } else if $*_ { $*_ } else { $*_ }`,
		`if $a, $b := $_; $test { $*_ }`,
		`if $a, $b := $_; $test { $*_ } else { $*_ }`,
		`if $a, $b := $_; $test { $*_ } else if $*_ { $*_ }`,
		`if $a, $b := $_; $test { $*_ } else if $*_ { $*_ } else { $*_ }`,
	).Where(!m["test"].Contains(`$a`) && !m["test"].Contains(`$b`)).Report(message)

	m.Match(
		`if $a, $b, $c = $_; $test { $*_ }`,
		`if $a, $b, $c = $_; $test { $*_ } else { $*_ }`,
		`if $a, $b, $c = $_; $test { $*_ } else if $*_ { $*_ }`,
		`if $a, $b, $c = $_; $test { $*_ } else if $*_ { $*_ } else { $*_ }`,
		`if $a, $b, $c := $_; $test { $*_ }`,
		`if $a, $b, $c := $_; $test { $*_ } else { $*_ }`,
		`if $a, $b, $c := $_; $test { $*_ } else if $*_ { $*_ }`,
		`if $a, $b, $c := $_; $test { $*_ } else if $*_ { $*_ } else { $*_ }`,
	).Where(!m["test"].Contains(`$a`) && !m["test"].Contains(`$b`) && !m["test"].Contains(`$c`)).Report(message)
}

// cmpOrOverErrors refuses cmp.Or(first(), second()), which calls second after first has failed.
func cmpOrOverErrors(m dsl.Matcher) {
	m.Match(`cmp.Or($*_)`, `cmp.Or[$_]($*_)`).
		Where(m["$$"].Type.Implements("error")).
		Report(`cmp.Or evaluates every argument; check each error in turn, or use errors.Join`)
}
