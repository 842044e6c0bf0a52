package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	reloaderkeys "github.com/restamp/restamp/internal/compat/reloader"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A migration compares what a peer does with what restamp would do in its place. It needs no installation of restamp.
type migration struct {
	*inspector
	*takeover
	found []Check
	// consents are the namespaces that each source has been advised to allow.
	consents map[api.Ref][]string
	// discrepancies are those of each namespace's sources.
	discrepancies map[string][]discrepancy
	// taken counts the workloads that the peer acts on, and differing those with a finding.
	taken, differing int
}

// Migrate looks for the peer in a namespace, or in all, and then at every workload that it serves.
func (in *inspector) Migrate(ctx context.Context, from peer, namespace string) (*Diagnosis, error) {
	d := &Diagnosis{Format: format}
	t, err := in.findTakeover(ctx, d, from, namespace)
	if err != nil {
		return nil, err
	}
	for _, setting := range slices.Sorted(slices.Values(t.unmatched)) {
		d.add("flags", nil, warning("%s", setting))
	}

	m := &migration{
		inspector:     in,
		takeover:      t,
		consents:      map[api.Ref][]string{},
		discrepancies: map[string][]discrepancy{},
	}
	namespaces := t.values.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		for _, kind := range append(slices.DeleteFunc(in.kinds(), (*workload.Kind).RunsJobs), t.jobKinds()...) {
			err := in.eachOfKind(ctx, kind, namespace, func(o *workload.Object) { m.compare(ctx, o) })
			if err != nil && !errors.Is(err, workload.ErrNotServed) {
				in.skip("workloads of the kind %s %s: %s", kind, within(namespace), why(err))
			}
		}
	}
	d.Checks, d.Values = append(d.Checks, m.found...), &t.values
	d.add("workloads", nil, ok("%s serves %d of the workloads that could be listed, "+
		"and %d of those need a look", from, m.taken, m.differing))
	for _, note := range in.skipped() {
		d.add("access", nil, unchecked("%s", note))
	}
	return d, ctx.Err()
}

func (in *inspector) findTakeover(ctx context.Context, d *Diagnosis, from peer, namespace string) (*takeover, error) {
	var (
		names     []Name
		container corev1.Container
	)
	if err := in.eachWorkload(ctx, namespace, func(o *workload.Object) {
		if p, c := peerOf(o); p == from {
			names, container = append(names, nameOf(o)), c
		}
	}); err != nil {
		return nil, fmt.Errorf("looking for %s %s: %w", from, within(namespace), err)
	}
	switch len(names) {
	case 0:
		d.add("peers", nil, warning("%s does not run %s, "+
			"so this report takes it to have its default flags", from, within(namespace)))
		return takeOver(from, container, "")
	case 1:
		d.add("peers", nil, ok("%s runs as %s", from, names[0].from("")))
		t, err := takeOver(from, container, names[0].Namespace)
		if err != nil {
			err = fmt.Errorf("reading the settings of %s: %w", names[0].from(""), err)
		}
		return t, err
	default:
		return nil, fmt.Errorf("%s runs as %s: choose one with -n", from, joinNames(names, ""))
	}
}

// jobKinds are those of them that the peer acts on.
func (t *takeover) jobKinds() []*workload.Kind {
	return slices.DeleteFunc(workload.JobKinds(), func(kind *workload.Kind) bool {
		return t.peer != reloader || slices.Contains(t.ignoredKinds, kind.Resource().Resource)
	})
}

func (m *migration) compare(ctx context.Context, o *workload.Object) {
	// A CronJob speaks for its Jobs, and a Job for restamp's copy of it.
	owner := metav1.GetControllerOfNoCopy(&o.Metadata)
	if owner != nil && (owner.Kind == "CronJob" || owner.Kind == "Job") || !m.serves(ctx, o.Metadata.Namespace) {
		return
	}
	terms, before := m.takeover.terms(m.defaults.Extensions), len(m.found)
	renamed := m.translate(o)
	view, _ := o.View(terms) // It complains of a template that it cannot read.
	if view.Enrolment == workload.Out && len(renamed) == 0 &&
		(!o.Kind.RunsJobs() || !m.autoReloadAll && !reloaderkeys.HasOptIn(o)) {
		return
	}

	switch {
	case o.Kind.RunsJobs():
		m.compareJob(o, view)
	case !o.Kind.BuiltIn() && (!o.Kind.IsArgoRollout() || m.values.ArgoRollouts == nil):
		m.warn(o, "kinds", "", "it has the annotations, but %s leaves its kind alone as it runs now. restamp rolls it "+
			"only with the chart's argoRollouts.enabled or customKinds", m.peer)
	case o.Metadata.Namespace == metav1.NamespaceSystem && len(m.values.Namespaces) == 0:
		m.warn(o, "namespaces", "", "restamp leaves kube-system out unless the chart's namespaces lists it, "+
			"so install a second release for that")
	default:
		m.compareSettings(ctx, o, view)
	}
	for _, d := range append(renamed, m.sourceDiscrepancies(ctx, view)...) {
		m.warn(o, "annotations", d.command, "%s", d.problem)
	}
	m.taken++
	if len(m.found) > before {
		m.differing++
	}
}

// compareJob also switches Jobs on in the values.
func (m *migration) compareJob(o *workload.Object, view *workload.View) {
	m.values.Jobs = &Jobs{Enabled: true, Reloader: true}
	switch {
	case metav1.GetControllerOfNoCopy(&o.Metadata) != nil && !o.Kind.IsCronJob():
		m.warn(o, "jobs", "", "Reloader deletes and creates it again when its config changes, "+
			"and restamp leaves it to its owner")
	case view.Enrolment != workload.In:
		m.warn(
			o,
			"jobs",
			edit(nameOf(o), &o.Metadata, "annotate", "--overwrite", "reloader.stakater.com/auto=true"),
			"Reloader runs it when its config changes, and restamp does so only if it asks",
		)
	case o.Kind.IsCronJob():
		m.warn(o, "jobs", "", "restamp needs the chart's jobs values for it, "+
			"and then keeps to its concurrencyPolicy and suspend, which Reloader does not")
	default:
		m.warn(o, "jobs", "", "restamp needs the chart's jobs values for it, and then runs a copy, "+
			"where Reloader deletes and creates it again")
	}
}

// compareSettings is for a workload that restamp can take over.
func (m *migration) compareSettings(ctx context.Context, o *workload.Object, view *workload.View) {
	if o.TemplateFrom() != "" {
		m.warn(o, "kinds", "", "Reloader does not follow its workloadRef, "+
			"and restamp will roll it for the sources of deployment/%s", o.TemplateFrom())
	}
	if m.autoReloadAll && o.Enrolment(m.takeover.terms(m.defaults.Extensions).Unenrolled()) == workload.Out &&
		!m.enrolled(ctx, o.Metadata.Namespace) {
		m.warn(
			o,
			"namespaces",
			shell("kubectl", "label", "namespace", o.Metadata.Namespace, api.EnabledLabel+"=true"),
			"only --auto-reload-all covers it, so its namespace needs a label",
		)
	}
	for _, complaint := range view.Complaints {
		m.warn(o, "annotations", "", "%s", complaint)
	}
	for _, use := range view.Uses {
		if command := m.consentCommand(ctx, use.Ref, o.Metadata.Namespace); command != "" {
			m.warn(o, "consent", command, "%s does not consent to its namespace, so a change to it would roll nothing", use.Ref)
		}
	}
}

func (m *migration) warn(o *workload.Object, check, command, format string, args ...any) {
	found, name := warning(format, args...).mendedBy(command), nameOf(o)
	found.Name, found.Workload, found.Message = check, &name, name.from("")+": "+found.Message
	m.found = append(m.found, found)
}

// serves takes a namespace that the caller cannot read to be served.
func (m *migration) serves(ctx context.Context, namespace string) bool {
	if selector, _ := labels.Parse(m.values.NamespaceSelector); !selector.Empty() {
		if meta := m.namespace(ctx, namespace); meta != nil && !selector.Matches(labels.Set(meta.Labels)) {
			return false
		}
	}
	return !slices.Contains(m.values.ExcludeNamespaces, namespace)
}

func (m *migration) enrolled(ctx context.Context, namespace string) bool {
	meta := m.namespace(ctx, namespace)
	return meta != nil && workload.Enrols(meta.Labels)
}

// consentCommand is empty unless the source is in another namespace, and has yet to consent to home.
func (m *migration) consentCommand(ctx context.Context, ref api.Ref, home string) string {
	if ref.Namespace == home {
		return ""
	}
	var allowed []string
	object, err := m.lookUp(ctx, ref.Kind.API(), ref.Namespace, ref.Name)
	switch {
	case apierrors.IsNotFound(err):
	case err != nil:
		m.skip("whether %s consents: %s", ref, why(err))
		return ""
	default:
		meta := source.MetaOf(object, labels.Everything())
		allowed = meta.Consent
		if meta.Allows(home) {
			return ""
		}
	}
	// Each command for a source keeps the namespaces of the ones before it.
	m.consents[ref] = api.Union(slices.Concat(m.consents[ref], allowed), []string{home})
	return edit(
		sourceName(ref),
		object,
		"annotate",
		"--overwrite",
		api.AllowNamespacesAnnotation+"="+strings.Join(m.consents[ref], ","),
	)
}
