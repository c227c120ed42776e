// Package sample is input for the rules' test. A line that ends with "want" and
// some words must be reported in those words, and no other line may be.
package sample

import (
	"cmp"
	"errors"
	"io/fs"
)

func step() error              { return nil }
func two() (int, error)        { return 0, nil }
func three() (int, int, error) { return 0, 0, nil }

func refused(n int, ok bool, err error, m map[int]int, c chan int) {
	if step(); n > 0 { // want this statement
		return
	}
	if n++; n > 0 { // want this statement
		return
	}
	if n--; ok { // want this statement
		return
	}
	if c <- 1; ok { // want this statement
		return
	}
	if <-c; ok { // want this statement
		return
	}
	if n += 2; n > 0 { // want op-assignment
		return
	}
	if m[n] <<= 1; m[n] > 0 { // want op-assignment
		return
	}
	if n &^= 1; ok { // want op-assignment
		return
	}
	if n, ok = 1, true; ok { // want tuple
		return
	}
	if a, b := n, 2; a > b { // want tuple
		return
	}
	if n, ok, err = 1, true, nil; ok { // want tuple
		return
	}
	if n = 1; ok { // want tests nothing
		return
	}
	if _ = step(); ok { // want tests nothing
		return
	}
	if m[n] = 1; n > 0 { // want tests nothing
		return
	}
	if n, err = two(); ok { // want tests nothing
		return
	}
	if n, _, err = three(); ok { // want tests nothing
		return
	}
	if n = 1; ok { // want tests nothing
		n++
	} else if step(); ok { // want this statement
		n--
	}
	if a := n; ok { // want tests nothing
		n = a
	}
	if a, b := m[n]; ok { // want tests nothing
		n, ok = a, b
	} else {
		n++
	}
	if n++; ok { // want this statement
		n++
	} else if n *= 2; ok { // want op-assignment
		n--
	} else if n, ok = 1, true; ok { // want tuple
		n++
	} else {
		n--
	}
}

func refusedErrors(errs []error, a, b *fs.PathError) {
	_ = cmp.Or(step(), step())   // want cmp.Or
	_ = cmp.Or(errs...)          // want cmp.Or
	_ = cmp.Or(a, b)             // want cmp.Or
	_ = cmp.Or[error](a, step()) // want cmp.Or
}

func allowed(n int, err error, m map[int]int, p *fs.PathError) {
	if n > 0 {
		return
	}
	if err := step(); err != nil {
		return
	}
	if err = step(); errors.Is(err, fs.ErrExist) {
		return
	}
	if p.Err = step(); p.Err != nil {
		return
	}
	if m[n], err = two(); err != nil {
		return
	}
	if _, _, err := three(); err != nil {
		return
	}

	if large := n >= 2; large {
		return
	}
	if text := "n += 1"; text != p.Op {
		return
	}
	if v, ok := m[n]; ok {
		n = v
	} else {
		n++
	}
	for i, j := 0, 1; i < j; i += 2 {
		n++
	}
	_ = cmp.Or(n, 1)
	_ = cmp.Or(p.Op, "open")
	_ = errors.Join(step(), step())
}
