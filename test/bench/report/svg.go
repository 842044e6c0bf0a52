package report

import (
	"fmt"
	"html"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 760
	margin     = 16
	barsLeft   = 170
	barsWidth  = 420
	lineHeight = 22
	barHeight  = 14
)

// SVG returns a bar chart of the charted rows, each on a scale of its own that starts at zero.
func (r *Report) SVG() string {
	var body strings.Builder
	y := 0
	text := func(x float64, weight, content string) {
		fmt.Fprintf(&body, `<text x="%.0f" y="%d" font-weight="%s">%s</text>`+"\n", x, y, weight, html.EscapeString(content))
	}
	for _, job := range r.Jobs {
		for _, row := range job.Rows {
			longest := row.highestMedian()
			if !row.Chart || longest == 0 {
				continue
			}
			y += lineHeight * 3 / 2
			text(margin, "bold", job.title()+": "+row.Measure)
			for _, subject := range subjects() {
				if len(row.Samples[subject]) == 0 {
					continue
				}
				y += lineHeight
				width, color := barsWidth*row.Median(subject)/longest, "#9aa4ae"
				if subject == Restamp {
					color = "#1f6feb"
				}
				text(margin, "normal", subject)
				fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`+"\n", barsLeft, y-barHeight+2, width, barHeight, color)
				text(barsLeft+width+margin/2, "normal", row.figure(subject))
			}
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">
<title>Benchmark results; shorter is better</title>
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, chartWidth, y+margin, body.String())
}

func (r *Row) highestMedian() (highest float64) {
	for subject := range r.Samples {
		highest = max(highest, r.Median(subject))
	}
	return highest
}
