package printer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/inspect"
)

const (
	warningsTitle  = "Settings to mend:"
	uncheckedTitle = "Not checked:"
)

// Status prints a table of the workloads, and the holds.
func (p *Printer) Status(s *inspect.Status) error { return write(p, s, layOutStatus) }

// StatusRows prints only the table's rows, to follow an earlier Status.
func (p *Printer) StatusRows(s *inspect.Status) error { return write(p, s, layOutStatusRows) }

// Dependencies prints each source with its dependents.
func (p *Printer) Dependencies(d *inspect.Dependencies) error { return write(p, d, layOutDependencies) }

func layOutStatus(p *page, s *inspect.Status) {
	if len(s.Workloads) == 0 {
		p.row(0, "No such workload has opted in. To learn why one has not, run:")
		p.verbatim(2, "kubectl restamp explain KIND/NAME")
	} else {
		statusRow{"NAMESPACE", "WORKLOAD", "STATE", "AGE", "SOURCES", "DETAIL"}.layOut(p, s)
	}
	layOutStatusRows(p, s)

	if len(s.Holds) > 0 {
		p.heading("Holds in force:")
	}
	for _, hold := range s.Holds {
		p.row(2, hold.From(s.Namespace), hold.Effect())
	}
	p.list(warningsTitle, s.Warnings)
	p.list(uncheckedTitle, s.Unchecked)
}

func layOutStatusRows(p *page, s *inspect.Status) {
	for _, w := range s.Workloads {
		statusRow{
			namespace: w.Namespace,
			workload:  w.Local(),
			state:     w.State.Word(),
			age:       age(w.Since),
			sources:   cmp.Or(sourcesCell(w), none),
			detail:    cmp.Or(w.Detail, unwatchedCell(w), none),
		}.layOut(p, s)
	}
}

type statusRow struct{ namespace, workload, state, age, sources, detail string }

func (r statusRow) layOut(p *page, s *inspect.Status) {
	var cells []string
	if s.Namespace == "" {
		cells = append(cells, r.namespace)
	}
	cells = append(cells, r.workload, r.state, r.age)
	if p.wide {
		cells = append(cells, r.sources)
	}
	p.row(0, append(cells, r.detail)...)
}

func age(since time.Time) string { return duration.HumanDuration(time.Since(since)) }

func sourcesCell(w inspect.Workload) string {
	var sources []string
	for _, source := range w.Sources {
		text := source.From(w.Namespace)
		if remark := source.Remark(); remark != "" {
			text += " (" + remark + ")"
		}
		sources = append(sources, text)
	}
	return advice.Names(slices.Compact(sources))
}

func unwatchedCell(w inspect.Workload) string {
	var unwatched []string
	for _, source := range w.Sources {
		if source.Trigger == inspect.Unwatched && !decide.IsRootCA(source.Ref()) {
			unwatched = append(unwatched, source.From(w.Namespace))
		}
	}
	if len(unwatched) == 0 {
		return ""
	}
	return "not watched: " + advice.Names(slices.Compact(unwatched))
}

func layOutDependencies(p *page, d *inspect.Dependencies) {
	if len(d.Sources) == 0 {
		p.row(0, "No workload that has opted in consumes a ConfigMap or Secret.")
	}
	for _, source := range d.Sources {
		p.row(0, fmt.Sprintf("%s (%s)", source.From(d.Namespace), source.Presence))
		for _, w := range source.Dependents {
			p.row(2, w.From(source.Namespace), string(w.Trigger), w.State.Word())
		}
	}
	p.list(uncheckedTitle, d.Unchecked)
}
