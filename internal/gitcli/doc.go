// Package gitcli is the one way that snap asks the git program on its own.
//
// A sandboxed run can write a git folder, and git runs many programs that such a folder names.
// [Repo.Run] runs none of them. It takes only commands that are known to be safe, and switches off
// hooks, filters, the file monitor, pagers, editors, signing and every transport.
//
// A filter has whatever name the repository gives it, so Run lists the settings and then overrides
// them. A process that rewrites the settings between those two steps can slip one in. While such a
// process may be alive, use only commands that read no working file, such as ls-files --stage.
//
// [Typed] is the other way, for the few commands with which a person asks for git's filters and transports.
//
// [Find] locates a checkout without starting git, and does not take a .git file at its word.
package gitcli
