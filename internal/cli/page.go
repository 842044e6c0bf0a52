package cli

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"
)

const (
	minWidth, maxWidth = 80, 120
	// minCell is the least room worth wrapping a cell into. With less, it goes on the next line.
	minCell = 30
	gap     = 2
)

// widthOf goes by $COLUMNS, and else by the terminal. A pipe gets the width that fits any.
func widthOf(w io.Writer) int {
	width, _ := strconv.Atoi(os.Getenv("COLUMNS"))
	if file, ok := w.(*os.File); ok && width == 0 {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return min(max(width, minWidth), maxWidth)
}

// A page is the only way to the text output, so that nothing reaches it unescaped.
type page struct {
	width int
	// wide asks for more columns, and for one line to a row.
	wide bool
	rows []row
}

type row struct {
	indent int
	cells  []string
	// whole is whether the last cell must stay on one line.
	whole bool
}

// row aligns its cells with those of the adjacent rows that have as many, and wraps the last.
func (p *page) row(indent int, cells ...string) {
	r := row{indent: indent, whole: p.wide}
	for _, cell := range cells {
		r.cells = append(r.cells, Plain(cell))
	}
	p.rows = append(p.rows, r)
}

// command is never wrapped, so that it can be pasted.
func (p *page) command(indent int, text string) {
	if text != "" {
		p.rows = append(p.rows, row{indent, []string{Plain(text)}, true})
	}
}

func (p *page) heading(title string) {
	p.row(0, "")
	p.row(0, title)
}

func (p *page) String() string {
	var out strings.Builder
	for rest := p.rows; len(rest) > 0; {
		widths, n := make([]int, len(rest[0].cells)-1), 0
		for ; n < len(rest) && len(rest[n].cells) == len(widths)+1; n++ {
			for i := range widths {
				widths[i] = max(widths[i], utf8.RuneCountInString(rest[n].cells[i])+gap)
			}
		}
		for _, r := range rest[:n] {
			out.WriteString(r.format(widths, p.width))
		}
		rest = rest[n:]
	}
	return out.String()
}

func (r row) format(widths []int, pageWidth int) string {
	line := strings.Repeat(" ", r.indent)
	for i, width := range widths {
		line += r.cells[i] + strings.Repeat(" ", width-utf8.RuneCountInString(r.cells[i]))
	}
	last, offset := r.cells[len(widths)], utf8.RuneCountInString(line)
	if !r.whole && offset+utf8.RuneCountInString(last) > pageWidth {
		if pageWidth-offset < minCell {
			offset = r.indent + 2*gap
			line = strings.TrimRight(line, " ") + "\n" + strings.Repeat(" ", offset)
		}
		last = strings.ReplaceAll(wordwrap.WrapString(last, uint(pageWidth-offset)), "\n", "\n"+strings.Repeat(" ", offset))
	}
	return strings.TrimRight(line+last, " ") + "\n"
}
