package printer

import (
	"fmt"

	"sigs.k8s.io/yaml"

	"github.com/restamp/restamp/internal/inspect"
)

// Diagnosis prints the checks under their installations, and counts the results.
func (p *Printer) Diagnosis(d *inspect.Diagnosis) error { return write(p, d, layOutDiagnosis) }

func layOutDiagnosis(p *page, d *inspect.Diagnosis) {
	var lastTitle string
	for _, check := range d.Checks {
		title := "Cluster"
		if check.Installation != "" {
			title = "Installation " + check.Installation
		}
		if title != lastTitle {
			p.row(0, title)
			lastTitle = title
		}
		// The padding keeps the columns aligned across the commands between them.
		p.row(2, fmt.Sprintf("%-9s", check.Result), fmt.Sprintf("%-12s", check.Name), check.Message)
		p.verbatim(6, string(check.Command))
	}
	if d.Values != nil {
		values, _ := yaml.Marshal(d.Values) // Strings always encode.
		p.heading("Chart values that match:")
		p.block(2, string(values))
	}
	const totals = "Faults: %d. Warnings: %d. Not checked: %d."
	p.heading(fmt.Sprintf(totals, d.Count(inspect.Fault), d.Count(inspect.Warning), d.Count(inspect.Unchecked)))
}
