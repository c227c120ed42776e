// Package transfer copies history between stores.
//
// [Copy] moves objects, and reads only those that differ from what the destination is known to hold.
// [Fetch] and a [Sender] build on it to move labels and tags. A bundle is the same journey by way of a
// file: see [WriteBundle] and [ReadBundle]. Whatever arrives is checked before any log names it.
package transfer
