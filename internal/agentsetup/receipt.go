package agentsetup

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/gitcli"
)

// receipt is what installing created, besides the hooks. The names of its fields are part of the store's format.
type receipt struct {
	Created bool       `json:",omitempty"` // The settings file.
	Folders []string   `json:",omitempty"`
	Members [][]string `json:",omitempty"` // Their paths in the file, outermost first.
	// Blank is the file's text, if it had only white space.
	Blank *string `json:",omitempty"`
	// Excluded is the text that was appended to ExcludeFile.
	Excluded    string `json:",omitempty"`
	ExcludeFile string `json:",omitempty"`
}

func (s Setup) receiptFile(settings string) string { return s.Home.AgentFile(settings, "receipt") }

func (s Setup) readReceipt(settings string) (r receipt) {
	text, _ := os.ReadFile(s.receiptFile(settings)) // Without one, only the hooks themselves are known to be snap's.
	_ = json.Unmarshal(text, &r)
	return r
}

func (s Setup) writeReceipt(settings string, r receipt) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := s.Home.MakeAgentsFolder(); err != nil {
		return err
	}
	return s.Home.Disk.WriteFile(s.receiptFile(settings), text)
}

// exclude keeps a new file of a project out of git, since it names a path on this machine. It reports whether that took a new rule.
func (s Setup) exclude(ctx context.Context, c Client, r *receipt) (bool, error) {
	if !s.IsShared(ctx, c) {
		return false, nil
	}
	checkout, _ := gitcli.Find(s.Root)
	path, err := filepath.Rel(checkout.Top, s.File(c))
	if err != nil || strings.ContainsAny(path, "\r\n") {
		return false, err
	}
	r.ExcludeFile = filepath.Join(checkout.CommonDir, "info", "exclude")
	rules, _, err := readSettings(r.ExcludeFile)
	if err != nil {
		return false, err
	}
	r.Excluded = "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(path) + "\n"
	if len(rules) > 0 && rules[len(rules)-1] != '\n' {
		rules = append(rules, '\n')
	}
	return true, writeSettings(r.ExcludeFile, append(rules, r.Excluded...))
}

// IsShared reports whether git would commit the file that has a client's hooks.
func (s Setup) IsShared(ctx context.Context, c Client) bool {
	checkout, found := gitcli.Find(s.Root)
	if s.Root == "" || !found {
		return false
	}
	_, err := checkout.Repo().Run(ctx, nil, "check-ignore", "--quiet", "--", s.File(c))
	return gitcli.ExitedWith(err, 1)
}

func unexclude(r receipt) error {
	rules, exists, err := readSettings(r.ExcludeFile)
	if err != nil || !exists {
		return err
	}
	lines := slices.Collect(strings.Lines(string(rules)))
	if i := slices.Index(lines, r.Excluded); i >= 0 {
		return writeSettings(r.ExcludeFile, []byte(strings.Join(slices.Delete(lines, i, i+1), "")))
	}
	return nil
}
