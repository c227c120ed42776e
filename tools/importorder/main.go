// Command importorder fails unless every package is on the map in CONTRIBUTING.md, and imports only those that come after it.
//
// `make lint` runs it from the root of the module. Tests may import upwards, to drive a package through a surface.
package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
)

const module = "github.com/snap/snap/"

func main() {
	problems, err := run()
	if err != nil {
		problems = []string{err.Error()}
	}
	for _, problem := range problems {
		fmt.Fprintln(os.Stderr, problem)
	}
	if len(problems) > 0 {
		os.Exit(1)
	}
}

func run() ([]string, error) {
	page, err := os.ReadFile("CONTRIBUTING.md")
	if err != nil {
		return nil, err
	}
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		imports[paths[0]] = paths[1:]
	}
	return check(orderOf(string(page)), imports), nil
}

// orderOf lists the names in bold under the heading "The map".
func orderOf(page string) []string {
	_, section, _ := strings.Cut(page, "## The map")
	section, _, _ = strings.Cut(section, "\n## ")
	var names []string
	for _, match := range regexp.MustCompile(`\*\*([a-z/]+)\*\*`).FindAllStringSubmatch(section, -1) {
		names = append(names, match[1])
	}
	return names
}

// nameOf is what the map calls a package of the module. Each suite and each tool goes by its top folder.
func nameOf(importPath string) string {
	rel := strings.TrimPrefix(importPath, module)
	if top, _, _ := strings.Cut(rel, "/"); top == "test" || top == "tools" || top == "cmd" {
		return top
	}
	return path.Base(rel)
}

func check(order []string, imports map[string][]string) []string {
	var problems []string
	exists := map[string]bool{}
	for _, from := range slices.Sorted(maps.Keys(imports)) {
		exists[nameOf(from)] = true
		place := slices.Index(order, nameOf(from))
		if place < 0 {
			problems = append(problems, fmt.Sprintf("%s is not on the map in CONTRIBUTING.md", from))
		}
		for _, to := range imports[from] {
			if at := slices.Index(order, nameOf(to)); strings.HasPrefix(to, module) && at >= 0 && at < place {
				problems = append(problems, fmt.Sprintf("%s imports %s, which comes before it on the map in CONTRIBUTING.md", from, to))
			}
		}
	}
	for _, name := range order {
		if !exists[name] {
			problems = append(problems, fmt.Sprintf("the map in CONTRIBUTING.md has %s, which is no package", name))
		}
	}
	return problems
}
