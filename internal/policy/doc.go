// Package policy decides who may read and move labels, by asking a chain of
// embedded Rego programs and OPA servers.
//
// [Load] reads a [Chain] from JSON. [Chain.Allows] puts one [Input] to each policy in turn, until
// all have allowed it or, in the mode "any", one has. A policy that fails or is too slow refuses.
// The package only answers: the kernel decides when to ask.
package policy
