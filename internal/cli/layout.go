package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/decide"
)

const none = "-"

func (s *Status) layOut(p *page) {
	defer layOutUnchecked(p, s.Unchecked)
	if len(s.Workloads) == 0 {
		p.row("No workload has opted in. To learn why one has not: kubectl restamp explain KIND/NAME")
		return
	}
	p.row("NAMESPACE", "WORKLOAD", "STATE", "SOURCES", "DETAIL")
	for _, w := range s.Workloads {
		var sources []string
		for _, source := range w.Sources {
			text := source.from(w.Namespace)
			if remark := source.remark(); remark != "" {
				text += " (" + remark + ")"
			}
			sources = append(sources, text)
		}
		p.row(w.Namespace, w.from(w.Namespace), string(w.State), cmp.Or(advice.Names(slices.Compact(sources)), none), cmp.Or(w.Detail, none))
	}
}

// remark is what keeps a source from triggering, if anything is known to.
func (s Source) remark() string {
	switch {
	case s.Presence != decide.Present:
		return string(s.Presence)
	case s.Trigger != decide.Watched:
		return string(s.Trigger)
	}
	return ""
}

func (d *Dependencies) layOut(p *page) {
	defer layOutUnchecked(p, d.Unchecked)
	if len(d.Sources) == 0 {
		p.row("No workload that has opted in consumes a ConfigMap or Secret.")
		return
	}
	p.row("NAMESPACE", "SOURCE", "PRESENCE", "DEPENDENT", "TRIGGER", "STATE")
	for _, s := range d.Sources {
		for _, w := range s.Dependents {
			p.row(s.Namespace, s.from(s.Namespace), string(s.Presence), w.from(s.Namespace), string(w.Trigger), string(w.State))
		}
	}
}

func (e *Explanation) layOut(p *page) {
	w := e.Workload
	p.row("Workload:", w.from(w.Namespace)+" in namespace "+w.Namespace)
	p.row("State:", strings.TrimSuffix(string(w.State)+": "+w.Detail, ": "))
	if w.Installation != "" {
		p.row("Installation:", w.Installation)
	}
	if w.Due != nil && !w.Due.Since.IsZero() {
		p.row("Due since:", w.Due.Since.Format(time.RFC3339))
	}
	if window := w.Window; window != nil && window.Opens.IsZero() {
		p.row("Window:", window.Times+"; it is open")
	} else if window != nil {
		p.row("Window:", window.Times+"; it opens at "+window.Opens.Format(time.RFC3339))
	}
	if last := w.LastRollout; last != nil {
		p.row("Last rollout:", last.At.Format(time.RFC3339)+", for "+cmp.Or(joinNames(last.For, w.Namespace), none))
	}
	if w.ChangeCause != "" {
		p.row("Last cause:", w.ChangeCause)
	}

	if len(w.Sources) == 0 {
		p.heading("It consumes no ConfigMap or Secret.")
	} else {
		p.heading("Sources:")
		p.row("  SOURCE", "VIA", "KEYS", "REQUIRED", "PRESENCE", "TRIGGER", "BASIS")
	}
	for _, s := range w.Sources {
		p.row("  "+s.from(w.Namespace), strings.Join(s.Via, ", "), cmp.Or(advice.Names(s.Keys), "all"),
			fmt.Sprint(s.Required), string(s.Presence), string(s.Trigger), string(s.Basis))
	}
	if len(w.Troubles) > 0 {
		p.heading("Troubles:")
	}
	for _, t := range w.Troubles {
		p.row("  " + t.Reason + ": " + t.Message)
		if t.Command != "" {
			p.row("    " + t.Command)
		}
	}
	layOutUnchecked(p, e.Unchecked)
}

func (d *Diagnosis) layOut(p *page) {
	for i, check := range d.Checks {
		if i == 0 || check.Installation != d.Checks[i-1].Installation {
			if check.Installation == "" {
				p.row("Cluster")
			} else {
				p.row("Installation " + check.Installation)
			}
		}
		p.row("  "+string(check.Result), check.Name, check.Message)
		if check.Command != "" {
			p.row("", "", "  "+check.Command)
		}
	}
	p.heading(fmt.Sprintf("Faults: %d. Warnings: %d. Not checked: %d.", d.Count(Fault), d.Count(Warning), d.Count(Unchecked)))
}

func layOutUnchecked(p *page, notes []string) {
	if len(notes) > 0 {
		p.heading("Not checked:")
	}
	for _, note := range notes {
		p.row("  " + note)
	}
}
