package printer

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/restamp/restamp/internal/inspect"
)

// History prints a table of the revisions.
func (p *Printer) History(h *inspect.History) error { return write(p, h, layOutHistory) }

// Diff prints a unified diff for each key that has one, and names the others.
func (p *Printer) Diff(d *inspect.Diff) error { return write(p, d, layOutDiff) }

func layOutHistory(p *page, h *inspect.History) {
	p.row(0, "REVISION", "AGE", "PINNED", "WHAT DIFFERED, AND WHY")
	for _, r := range h.Revisions {
		pinned := "no"
		if len(r.Pinned) > 0 {
			pinned = "yes"
		}
		p.row(0, strconv.FormatInt(r.Number, 10), age(r.Created), pinned, describeRevision(r, h.Workload.Namespace))
	}
}

func describeRevision(r inspect.Revision, home string) string {
	var differences []string
	for _, image := range r.Images {
		differences = append(differences, "image "+image)
	}
	if r.Template {
		differences = append(differences, "the pod template")
	}
	for _, source := range r.Sources {
		differences = append(differences, source.From(home))
	}
	text := cmp.Or(strings.Join(differences, ", "), none)
	if r.Cause != "" {
		text += " (" + r.Cause + ")"
	}
	if r.Failed {
		text += "; it failed"
	}
	if r.Undone {
		text += "; it was undone"
	}
	return text
}

func layOutDiff(p *page, d *inspect.Diff) {
	if len(d.Keys) == 0 {
		p.row(0, fmt.Sprintf("No consumed key that could be compared differs between %s and %s.", d.From, d.To))
	}
	for _, key := range d.Keys {
		if key.Diff == "" {
			p.row(0, fmt.Sprintf("%s: the key %s is %s", key.Source.Local(), key.Key, key.Change))
		}
		p.block(0, key.Diff)
	}
	p.list("Not compared:", d.Unchecked)
}
