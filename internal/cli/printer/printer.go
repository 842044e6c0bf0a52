// Package printer writes the commands' answers, as text for people or as JSON for programs.
// Others have written parts of every answer, so nothing reaches the terminal unescaped.
package printer

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// A Format is a value of -o.
type Format string

// The formats.
const (
	Text Format = "text"
	// Wide has more columns, and one line to a row.
	Wide Format = "wide"
	JSON Format = "json"
)

func formats() []string { return []string{string(Text), string(Wide), string(JSON)} }

// Type implements pflag.Value.
func (*Format) Type() string { return "format" }

// String implements pflag.Value.
func (f *Format) String() string { return string(*f) }

// Set implements pflag.Value.
func (f *Format) Set(text string) error {
	text = strings.ToLower(text)
	if !slices.Contains(formats(), text) {
		return fmt.Errorf("write %s, %s or %s", Text, Wide, JSON)
	}
	*f = Format(text)
	return nil
}

// A Printer has a method for each kind of answer.
type Printer struct {
	Out    io.Writer
	Format Format
}

// AddFlagTo declares -o.
func (p *Printer) AddFlagTo(cmd *cobra.Command) {
	p.Format = Text
	cmd.Flags().VarP(&p.Format, "output", "o", "text, wide or json")
	complete := cobra.FixedCompletions(formats(), cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", complete))
}

// Linef writes one line of text, whatever the format. Like any progress, it has nowhere to report a failed write.
func (p *Printer) Linef(format string, args ...any) {
	fmt.Fprintln(p.Out, Plain(fmt.Sprintf(format, args...)))
}

// Each prints an answer for each item: as paragraphs, or as a stream of JSON documents.
// It goes on after an error, so that one item's trouble hides no other.
func Each[Item any](p *Printer, items []Item, answer func(Item) error) error {
	var failures []error
	for i, item := range items {
		if i > 0 && p.Format != JSON && failures[i-1] == nil {
			p.Linef("")
		}
		failures = append(failures, answer(item))
	}
	return errors.Join(failures...)
}

// Title names the item that an answer in text is about, if there are several.
func (p *Printer) Title(name string, items int) {
	if items > 1 && p.Format != JSON {
		p.Linef("%s:", name)
	}
}

// write writes the answer as JSON, or else lays it out as text.
func write[Answer any](p *Printer, answer Answer, layOut func(*page, Answer)) error {
	if p.Format == JSON {
		return writeJSON(p.Out, answer)
	}
	text := &page{width: widthOf(p.Out), wide: p.Format == Wide}
	layOut(text, answer)
	_, err := io.WriteString(p.Out, text.String())
	return err
}
