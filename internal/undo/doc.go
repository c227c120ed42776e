// Package undo works out what the files would be without some commits.
//
// Taking out a commit is a three-way merge from that commit towards its parent, so all later work stays.
// Nothing here touches a label or a file.
package undo
