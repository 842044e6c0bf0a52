package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// A report is the answer to a command.
type report interface{ layOut(p *page) }

// writeText writes the report for people.
func writeText(w io.Writer, r report, wide bool) error {
	p := &page{width: widthOf(w), wide: wide}
	r.layOut(p)
	_, err := io.WriteString(w, p.String())
	return err
}

// writeJSON writes the report for programs. It too may be shown on a terminal, so
// it escapes the control characters that JSON would let through.
func writeJSON(w io.Writer, r report) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	var out strings.Builder
	for _, r := range string(text) + "\n" {
		if unicode.IsPrint(r) || r == '\n' {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	_, err = io.WriteString(w, out.String())
	return err
}

// Plain spells out every character that a terminal would act on rather than show.
func Plain(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
