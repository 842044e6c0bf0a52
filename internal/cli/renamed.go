package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A rename is a flag of Reloader's that has it read another annotation than restamp does.
type rename struct{ given, standard string }

func (r rename) onSources() bool {
	return r.standard == source.ReloaderMatch || r.standard == source.ReloaderIgnore
}

// bearsOn reports whether a source's annotation decides if the use triggers.
func (r rename) bearsOn(use source.Use) bool {
	return !use.Excluded &&
		(use.Condition == source.IfMatch || use.Condition == source.UnlessIgnored && r.standard == source.ReloaderIgnore)
}

// A discrepancy is an object on which a rename's two annotations disagree.
type discrepancy struct {
	rename
	// ref is zero for a workload.
	ref              api.Ref
	problem, command string
}

// on compares the two annotations of an object. The problem is empty if they agree.
func (r rename) on(name Name, meta *metav1.ObjectMeta, annotations map[string]string) discrepancy {
	d := discrepancy{rename: r}
	switch value, given := annotations[r.given]; {
	case value == annotations[r.standard]:
	case given:
		d.problem, d.command = "restamp does not read "+r.given, edit(
			name,
			meta,
			"annotate",
			"--overwrite",
			r.standard+"="+value,
		)
	default:
		d.problem = fmt.Sprintf("restamp will act on %s, which Reloader does not read as it runs now", r.standard)
	}
	return d
}

// translate returns the workload's discrepancies, and edits it in memory as their
// commands would, so that the rest of the report is about what it will then be.
func (t *takeover) translate(o *workload.Object) (found []discrepancy) {
	annotations := map[string]string{}
	maps.Copy(annotations, o.Spec.Template.Meta().Annotations)
	maps.Copy(annotations, o.Metadata.Annotations)
	for _, r := range t.renames {
		if d := r.on(nameOf(o), &o.Metadata, annotations); d.problem != "" && !r.onSources() {
			found = append(found, d)
			if d.command != "" {
				metav1.SetMetaDataAnnotation(&o.Metadata, r.standard, annotations[r.given])
			}
		}
	}
	return found
}

// sourceDiscrepancies are those of the sources that bear on the workload.
func (m *migration) sourceDiscrepancies(ctx context.Context, view *workload.View) []discrepancy {
	all, listed := m.discrepancies[view.Namespace]
	if !listed && slices.ContainsFunc(m.renames, rename.onSources) {
		all = m.listDiscrepancies(ctx, view.Namespace)
		m.discrepancies[view.Namespace] = all
	}
	return slices.DeleteFunc(slices.Clone(all), func(d discrepancy) bool {
		return !slices.ContainsFunc(
			view.Including([]api.Ref{d.ref}).Uses,
			func(use source.Use) bool { return use.Ref == d.ref && d.bearsOn(use) },
		)
	})
}

// listDiscrepancies lists, since a pattern may choose a source that no pod refers to.
func (m *migration) listDiscrepancies(ctx context.Context, namespace string) (found []discrepancy) {
	for _, kind := range m.takeover.terms(m.defaults.Extensions).SourceKinds() {
		err := eachItem(
			ctx,
			m.metadata.Resource(kind.API()).Namespace(namespace).List,
			"",
			func(object *metav1.PartialObjectMetadata) error {
				ref := api.Ref{Namespace: namespace, Kind: kind, Name: object.Name}
				for _, r := range m.renames {
					if d := r.on(sourceName(ref), &object.ObjectMeta, object.Annotations); d.problem != "" && r.onSources() {
						d.ref, d.problem = ref, fmt.Sprintf("on %s, %s", ref.From(namespace), d.problem)
						found = append(found, d)
					}
				}
				return nil
			},
		)
		if err != nil {
			m.skip("the renamed annotations of %s %s: %s", kind.Resource(), within(namespace), why(err))
		}
	}
	return found
}
