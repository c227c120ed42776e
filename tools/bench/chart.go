package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// result is the medians of one benchmark, in the order of its contenders.
type result struct {
	benchmark
	medians []int64
}

// drawChart returns an SVG with a group of bars for each result, each group to its own scale.
func drawChart(results []result) string {
	const (
		width   = 640
		left    = 130 // where the bars begin
		longest = 420 // the longest bar of a group
		line    = 18
	)
	var body strings.Builder
	y := 0
	for _, r := range results {
		y += line + 8
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y, html.EscapeString(r.name))
		for i, c := range r.contenders {
			y += line
			length := max(1, int(longest*float64(r.medians[i])/float64(slices.Max(r.medians))))
			colour := "#afb8c1"
			if strings.HasPrefix(c.name, "snap") {
				colour = "#0969da"
			}
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y, html.EscapeString(c.name))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="12" fill="%s"/>`, left, y-11, length, colour)
			fmt.Fprintf(&body, `<text x="%d" y="%d">%s</text>`+"\n", left+length+6, y, r.format(r.medians[i]))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#1f2328">
<title>snap beside its peers. Shorter is better.</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, width, y+line, &body)
}
