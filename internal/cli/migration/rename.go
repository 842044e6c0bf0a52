package migration

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A rename is a flag of Reloader's that has it read another annotation than restamp does.
type rename struct{ given, standard string }

func (r rename) onSources() bool {
	return r.standard == source.ReloaderMatch || r.standard == source.ReloaderIgnore
}

// bearsOn reports whether the annotation on a source decides if the use triggers.
func (r rename) bearsOn(use source.Use) bool {
	ignorable := use.Condition == source.UnlessIgnored && r.standard == source.ReloaderIgnore
	return !use.Excluded && (use.Condition == source.IfMatch || ignorable)
}

// A discrepancy is an object on which a rename's two annotations disagree.
type discrepancy struct {
	rename
	object  inspect.Name
	problem string
	// command is empty if the object has only the standard annotation.
	command inspect.Command
}

// compare looks at the two annotations among those of an object, and reports whether they disagree.
func (r rename) compare(object inspect.Name, meta *metav1.ObjectMeta, among map[string]string) (discrepancy, bool) {
	value, given := among[r.given]
	switch {
	case value == among[r.standard]:
		return discrepancy{}, false
	case given:
		return discrepancy{r, object, "restamp does not read " + r.given, annotate(object, meta, r.standard, value)}, true
	default:
		problem := fmt.Sprintf("restamp will act on %s, which Reloader does not read as it runs now", r.standard)
		return discrepancy{rename: r, object: object, problem: problem}, true
	}
}

// translate returns the workload's discrepancies, and edits it in memory as their
// commands would, so that the rest of the report is about what it will then be.
func (s *peerSettings) translate(o *workload.Object) []discrepancy {
	annotations := map[string]string{}
	maps.Copy(annotations, o.Spec.Template.Meta().Annotations)
	maps.Copy(annotations, o.Metadata.Annotations)

	var found []discrepancy
	for _, r := range s.renames {
		d, differs := r.compare(inspect.NameOf(o), &o.Metadata, annotations)
		if !differs || r.onSources() {
			continue
		}
		found = append(found, d)
		if d.command != "" {
			metav1.SetMetaDataAnnotation(&o.Metadata, r.standard, annotations[r.given])
		}
	}
	return found
}

// sourceDiscrepancies are those of the sources that bear on the workload.
func (m *migration) sourceDiscrepancies(ctx context.Context, view *workload.View) []discrepancy {
	if !slices.ContainsFunc(m.peer.renames, rename.onSources) {
		return nil
	}
	if _, listed := m.discrepancies[view.Namespace]; !listed {
		m.discrepancies[view.Namespace] = m.listDiscrepancies(ctx, view.Namespace)
	}

	var found []discrepancy
	for _, d := range m.discrepancies[view.Namespace] {
		ref := d.object.Ref()
		affected := func(use source.Use) bool { return use.Ref == ref && d.bearsOn(use) }
		if slices.ContainsFunc(view.Including([]api.Ref{ref}).Uses, affected) {
			found = append(found, d)
		}
	}
	return found
}

// listDiscrepancies lists, since a pattern may choose a source that no pod refers to.
func (m *migration) listDiscrepancies(ctx context.Context, namespace string) []discrepancy {
	var found []discrepancy
	for _, kind := range m.terms().SourceKinds() {
		sources, err := m.reader.ListMeta(ctx, cluster.Listing{Resource: kind.API(), Namespace: namespace})
		if err != nil {
			const note = "the renamed annotations of %s %s: %s"
			m.reader.Unchecked.Addf(note, kind.Resource(), inspect.Within(namespace), cluster.Why(err))
		}
		for _, meta := range sources {
			name := inspect.SourceName(api.Ref{Namespace: namespace, Kind: kind, Name: meta.Name})
			for _, r := range m.peer.renames {
				if d, differs := r.compare(name, meta, meta.Annotations); differs && r.onSources() {
					d.problem = "on " + name.Local() + ", " + d.problem
					found = append(found, d)
				}
			}
		}
	}
	return found
}
