// Package sandbox starts a program with limits on what it and its children may touch.
// The calling process keeps all of its rights.
//
// A [Policy] lists paths. [New] resolves their symlinks and turns them into a [Sandbox]:
// a Landlock rule set on Linux, and a Seatbelt profile on macOS. Whatever the system
// cannot enforce is listed in the sandbox's notes. [Sandbox.Start] then starts the program.
package sandbox
