package printer

import (
	"strings"
	"time"

	"github.com/restamp/restamp/internal/inspect"
)

// SourceHistory prints a source's last change, and how each dependent fared.
func (p *Printer) SourceHistory(h *inspect.SourceHistory) error {
	return write(p, h, layOutSourceHistory)
}

func layOutSourceHistory(p *page, h *inspect.SourceHistory) {
	p.field("Source", h.Source.Local()+" in namespace "+h.Source.Namespace)
	layOutStory(p, h.Source, h.Story)
	p.list(uncheckedTitle, h.Unchecked)
}

func layOutStory(p *page, source inspect.Name, story inspect.Story) {
	change, write := story.LastChange, story.LastWrite
	if change != nil {
		p.field("Last change", strings.TrimPrefix(change.Text, source.Local()+": "))
	}
	if write != nil && (change == nil || write.At.After(change.At)) {
		p.field("Last write", "by "+write.Writer+" at "+write.At.Format(time.RFC3339))
	}
	if story.Hold != nil {
		p.field("Hold", "it "+story.Hold.Effect())
	}

	if len(story.Dependents) > 0 {
		p.heading("Its dependents:")
	}
	troubled := false
	for _, fate := range story.Dependents {
		text := withDetail(fate.State.Word(), fate.Detail)
		if !fate.RolledAt.IsZero() {
			text += " (its rollout for this source started " + age(fate.RolledAt) + " ago)"
			troubled = troubled || fate.State == inspect.Failed || fate.State == inspect.Rolling
		}
		p.row(2, fate.From(source.Namespace), text)
	}
	if troubled {
		p.heading("To stop this change and go back:")
		p.verbatim(2, string(inspect.Restamp(source, "undo")))
	}
}
