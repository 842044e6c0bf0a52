package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
)

const none = "-"

func (s *Status) layOut(p *page) {
	if len(s.Workloads) == 0 {
		p.row(0, "No such workload has opted in. To learn why one has not, run:")
		p.command(2, "kubectl restamp explain KIND/NAME")
	} else {
		s.layOutRow(p, "NAMESPACE", "WORKLOAD", "STATE", "AGE", "SOURCES", "DETAIL")
	}
	s.layOutWorkloads(p)
	layOutHolds(p, s.Holds, s.namespace)
	layOutNotes(p, "Settings to mend:", s.Warnings)
	layOutNotes(p, "Not checked:", s.Unchecked)
}

func (s *Status) layOutWorkloads(p *page) {
	for _, w := range s.Workloads {
		var sources, remarks []string
		for _, source := range w.Sources {
			text := source.from(w.Namespace)
			if remark := source.remark(); remark != "" {
				text += " (" + remark + ")"
			}
			sources = append(sources, text)
			if source.Trigger == decide.Unwatched && !decide.IsRootCA(source.ref()) {
				remarks = append(remarks, source.from(w.Namespace))
			}
		}
		detail := w.Detail
		if detail == "" && len(remarks) > 0 {
			detail = "not watched: " + advice.Names(slices.Compact(remarks))
		}
		s.layOutRow(p, w.Namespace, w.from(w.Namespace), string(w.State), duration.HumanDuration(time.Since(w.since)),
			cmp.Or(advice.Names(slices.Compact(sources)), none), cmp.Or(detail, none))
	}
}

func (s *Status) layOutRow(p *page, namespace, workload, state, age, sources, detail string) {
	cells := []string{workload, state, age, detail}
	if p.wide {
		cells = slices.Insert(cells, 3, sources)
	}
	if s.namespace == "" {
		cells = slices.Insert(cells, 0, namespace)
	}
	p.row(0, cells...)
}

// remark is what keeps a source from triggering, if anything is known to.
func (s Source) remark() string {
	switch {
	case s.Presence == decide.Missing && !s.Required:
		return "optional, and not there"
	case s.Presence == decide.Incomplete:
		return "lacks a key"
	case s.Presence == decide.Withheld:
		return "does not allow this namespace"
	case s.Presence == decide.PresenceUnknown:
		return "not known to exist"
	case s.Presence != decide.Present:
		return string(s.Presence)
	case s.Trigger != decide.Watched:
		return string(s.Trigger)
	}
	return ""
}

func (d *Dependencies) layOut(p *page) {
	if len(d.Sources) == 0 {
		p.row(0, "No workload that has opted in consumes a ConfigMap or Secret.")
	}
	for _, s := range d.Sources {
		p.row(0, s.from(d.namespace)+" ("+string(s.Presence)+")")
		for _, w := range s.Dependents {
			p.row(2, w.from(s.Namespace), string(w.Trigger), string(w.State))
		}
	}
	layOutNotes(p, "Not checked:", d.Unchecked)
}

func (e *Explanation) layOut(p *page) {
	w := e.Workload
	field := func(name, value string) {
		if value != "" {
			p.row(0, name+":", value)
		}
	}
	field("Workload", w.from(w.Namespace)+" in namespace "+w.Namespace)
	if w.TemplateFrom != nil {
		field("Template", "in "+w.TemplateFrom.from(w.Namespace))
	}
	field("State", strings.TrimSuffix(string(w.State)+": "+w.Detail, ": "))
	field("Installation", w.Installation)
	if w.Due != nil && !w.Due.Since.IsZero() {
		field("Due since", w.Due.Since.Format(time.RFC3339))
	}
	if window := w.Window; window != nil && window.Opens.IsZero() {
		field("Window", window.Times+"; it is open")
	} else if window != nil {
		field("Window", window.Times+"; it opens at "+window.Opens.Format(time.RFC3339))
	}
	field("Rolls after", joinNames(w.After, w.Namespace))
	if last := w.LastRollout; last != nil {
		field("Last rollout", last.At.Format(time.RFC3339)+", for "+cmp.Or(joinNames(last.For, w.Namespace), none))
		field("Last Job", last.Job)
	}
	field("Last cause", w.ChangeCause)
	for _, change := range w.Changes {
		field("What changed", change.text)
	}

	if len(w.Sources) == 0 {
		p.heading("It consumes no ConfigMap or Secret.")
	} else {
		p.heading("Sources:")
	}
	for _, s := range w.Sources {
		text := cmp.Or(s.remark(), "watched") + "; " + keysOf(s.Keys) + ", by " + strings.Join(s.Via, " and ")
		if !s.Required && s.Presence != decide.Missing {
			text += "; optional"
		}
		if s.Pinned {
			text += "; pinned"
		}
		if s.Basis == decide.FromRecord {
			text += "; as last recorded"
		}
		p.row(2, s.from(w.Namespace), text)
	}
	if len(w.Troubles) > 0 {
		p.heading("Troubles:")
	}
	for _, t := range w.Troubles {
		p.row(2, t.Reason+": "+t.Message)
		p.command(4, t.Command)
	}
	layOutNotes(p, "Not checked:", e.Unchecked)
}

func keysOf(keys []string) string {
	switch len(keys) {
	case 0:
		return "all keys"
	case 1:
		return "key " + keys[0]
	default:
		return "keys " + strings.Join(keys, ", ")
	}
}

func (v *Preview) layOut(p *page) {
	p.row(0, "Source:", v.Source.from(v.Source.Namespace)+" in namespace "+v.Source.Namespace+" ("+string(v.Presence)+")")
	if v.MaxRollouts > 0 {
		p.row(0, "Limit:", fmt.Sprintf("its dependents roll %d at a time, and a failure halts the rest", v.MaxRollouts))
	}
	if len(v.Consumers) == 0 {
		p.heading("No workload consumes it, so an edit rolls nothing.")
	}
	var keys []string
	for _, c := range v.Consumers {
		keys = api.Union(keys, c.Keys)
	}
	layOutEdit := func(title string, consumes func(Consumer) bool) {
		if slices.ContainsFunc(v.Consumers, consumes) {
			p.heading(title)
		}
		for _, c := range v.Consumers {
			if consumes(c) {
				p.row(2, c.from(v.Source.Namespace), strings.TrimSuffix(string(c.Effect)+": "+c.Detail, ": "))
			}
		}
	}
	layOutEdit("If any key changes:", func(c Consumer) bool { return len(c.Keys) == 0 })
	for _, key := range keys {
		layOutEdit("If the key "+key+" changes:", func(c Consumer) bool { return slices.Contains(c.Keys, key) })
	}
	layOutNotes(p, "Settings to mend:", v.Warnings)
	layOutNotes(p, "Not checked:", v.Unchecked)
}

func (d *Diagnosis) layOut(p *page) {
	for i, check := range d.Checks {
		if i == 0 || check.Installation != d.Checks[i-1].Installation {
			if check.Installation == "" {
				p.row(0, "Cluster")
			} else {
				p.row(0, "Installation "+check.Installation)
			}
		}
		// The padding keeps the columns aligned across the commands between them.
		p.row(2, fmt.Sprintf("%-9s", check.Result), fmt.Sprintf("%-12s", check.Name), check.Message)
		p.command(6, check.Command)
	}
	if d.Values != nil {
		p.heading("Chart values that match:")
		text, _ := yaml.Marshal(d.Values) // Strings always encode.
		for line := range strings.Lines(string(text)) {
			p.command(2, strings.TrimSuffix(line, "\n"))
		}
	}
	p.heading(
		fmt.Sprintf("Faults: %d. Warnings: %d. Not checked: %d.", d.Count(Fault), d.Count(Warning), d.Count(Unchecked)),
	)
}

func layOutHolds(p *page, holds []Hold, home string) {
	if len(holds) > 0 {
		p.heading("Holds in force:")
	}
	for _, hold := range holds {
		p.row(2, hold.from(home), hold.describe())
	}
}

func layOutNotes(p *page, title string, notes []string) {
	if len(notes) > 0 {
		p.heading(title)
	}
	for _, note := range notes {
		p.row(2, note)
	}
}
