// Package gitmoves finds out what git has done to a checkout since snap last looked.
//
// A [Position] is where git stood. [Checkout.Since] compares it with the present, through HEAD's reflog and the list
// of stashes, and gives each [Move] in order. [Checkout.Changes] then says which files a move changed.
// [Checkout.Stamp] starts no process, and tells whether there is any need to ask.
package gitmoves
