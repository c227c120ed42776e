// Package agentsetup connects coding agents to snap, by putting hooks in their settings and taking them out again.
//
// It changes nothing else in a settings file. What it had to create on the way, such as the file itself,
// is noted in a receipt in snap's home folder, so that removing the hooks leaves the project as it was.
package agentsetup
