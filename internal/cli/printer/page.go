package printer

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
	minWidth = 80
	maxWidth = 120
	// minCell is the least room worth wrapping a cell into. With less, it goes on the next line.
	minCell = 30
	gap     = 2

	// none fills a cell that has nothing to say.
	none = "-"
)

// widthOf goes by $COLUMNS, and else by the terminal. A pipe gets the width that fits any.
func widthOf(w io.Writer) int {
	width, _ := strconv.Atoi(os.Getenv("COLUMNS"))
	if file, ok := w.(*os.File); ok && width == 0 {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return min(max(width, minWidth), maxWidth)
}

// A page collects rows of text, and escapes each.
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

// verbatim never wraps the line, so that it can be pasted. It leaves out an empty one.
func (p *page) verbatim(indent int, line string) {
	if line != "" {
		p.rows = append(p.rows, row{indent: indent, cells: []string{Plain(line)}, whole: true})
	}
}

// block is verbatim for several lines.
func (p *page) block(indent int, text string) {
	for line := range strings.Lines(text) {
		p.verbatim(indent, strings.TrimSuffix(line, "\n"))
	}
}

// field leaves out an empty value.
func (p *page) field(name, value string) {
	if value != "" {
		p.row(0, name+":", value)
	}
}

func (p *page) heading(title string) {
	p.row(0, "")
	p.row(0, title)
}

// list leaves out the title too if there is no item.
func (p *page) list(title string, items []string) {
	if len(items) > 0 {
		p.heading(title)
	}
	for _, item := range items {
		p.row(2, item)
	}
}

func (p *page) String() string {
	var out strings.Builder
	for rest := p.rows; len(rest) > 0; {
		table := firstTable(rest)
		widths := columnWidths(table)
		for _, r := range table {
			out.WriteString(r.format(widths, p.width))
		}
		rest = rest[len(table):]
	}
	return out.String()
}

// firstTable returns the leading rows that have the same number of cells.
func firstTable(rows []row) []row {
	for i, r := range rows {
		if len(r.cells) != len(rows[0].cells) {
			return rows[:i]
		}
	}
	return rows
}

// columnWidths has all but the last column, which takes the rest of the line.
func columnWidths(table []row) []int {
	widths := make([]int, len(table[0].cells)-1)
	for _, r := range table {
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(r.cells[i])+gap)
		}
	}
	return widths
}

func (r row) format(widths []int, pageWidth int) string {
	line := spaces(r.indent)
	for i, width := range widths {
		line += r.cells[i] + spaces(width-utf8.RuneCountInString(r.cells[i]))
	}
	last := r.cells[len(widths)]
	offset := utf8.RuneCountInString(line)
	if !r.whole && offset+utf8.RuneCountInString(last) > pageWidth {
		if pageWidth-offset < minCell {
			offset = r.indent + 2*gap
			line = strings.TrimRight(line, " ") + "\n" + spaces(offset)
		}
		wrapped := wordwrap.WrapString(last, uint(pageWidth-offset))
		last = strings.ReplaceAll(wrapped, "\n", "\n"+spaces(offset))
	}
	return strings.TrimRight(line+last, " ") + "\n"
}

func spaces(n int) string { return strings.Repeat(" ", n) }

// withDetail joins a word, such as a state, to its detail, if it has one.
func withDetail[Word ~string](word Word, detail string) string {
	if detail == "" {
		return string(word)
	}
	return string(word) + ": " + detail
}
