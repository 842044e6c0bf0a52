package migration

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/compat/reloader"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A finding is a way in which restamp would treat a workload otherwise than the peer does.
type finding struct {
	check   string
	message string
	command inspect.Command
}

// compare adds the findings for one workload, if the peer acts on it.
func (m *migration) compare(ctx context.Context, o *workload.Object) {
	// A CronJob speaks for its Jobs, and a Job for restamp's copy of it.
	owner := metav1.GetControllerOfNoCopy(&o.Metadata)
	spokenFor := owner != nil && (owner.Kind == "CronJob" || owner.Kind == "Job")
	if spokenFor || !m.peerServes(ctx, o.Metadata.Namespace) {
		return
	}
	renamed := m.peer.translate(o)
	view, _ := o.View(m.terms()) // It complains of a template that it cannot read.
	peerRunsIt := o.Kind.RunsJobs() && (m.peer.autoReloadAll || reloader.HasOptIn(o))
	if (view.Enrolment == workload.Out || !m.peerOptsIn(o)) && len(renamed) == 0 && !peerRunsIt {
		return
	}

	findings := m.findings(ctx, o, view)
	for _, d := range slices.Concat(renamed, m.sourceDiscrepancies(ctx, view)) {
		findings = append(findings, finding{"annotations", d.problem, d.command})
	}
	name := inspect.NameOf(o)
	for _, f := range findings {
		check := inspect.Warning.Checkf("%s: %s", name.Qualified(), f.message).MendedBy(f.command)
		check.Workload = &name
		m.diagnosis.Add(f.check, check)
	}
	if o.Kind.RunsJobs() {
		m.peer.values.Jobs = &inspect.Jobs{Enabled: true, Reloader: true}
	}
	m.served++
	if len(findings) > 0 {
		m.differing++
	}
}

// peerOptsIn leaves restamp's own label out of account, since the peer does not read it.
func (m *migration) peerOptsIn(o *workload.Object) bool {
	unlabelled := *o
	unlabelled.Metadata.Labels = maps.Clone(o.Metadata.Labels)
	delete(unlabelled.Metadata.Labels, api.EnabledLabel)
	return unlabelled.Enrolment(m.terms()) != workload.Out
}

func (m *migration) terms() workload.Terms { return m.peer.terms(m.reader.Installations.Extensions) }

// peerServes takes a namespace that the caller cannot read to be served.
func (m *migration) peerServes(ctx context.Context, namespace string) bool {
	if slices.Contains(m.peer.values.ExcludeNamespaces, namespace) {
		return false
	}
	selector, _ := labels.Parse(m.peer.values.NamespaceSelector) // Reading the settings has checked it.
	return selector.Empty() || m.reader.Namespace(ctx, namespace).MayMatch(selector)
}

func (m *migration) findings(ctx context.Context, o *workload.Object, view *workload.View) []finding {
	peerRollsKind := o.Kind.BuiltIn() || o.Kind.IsArgoRollout() && m.peer.values.ArgoRollouts != nil
	switch {
	case o.Kind.RunsJobs():
		return []finding{jobFinding(o, view)}
	case !peerRollsKind:
		message := fmt.Sprintf("it has the annotations, but %s leaves its kind alone as it runs now. "+
			"restamp rolls it only with the chart's argoRollouts.enabled or customKinds", m.peer.name)
		return []finding{{check: "kinds", message: message}}
	case o.Metadata.Namespace == metav1.NamespaceSystem && len(m.peer.values.Namespaces) == 0:
		const message = "restamp leaves kube-system out unless the chart's namespaces lists it, " +
			"so install a second release for that"
		return []finding{{check: "namespaces", message: message}}
	default:
		return m.settingFindings(ctx, o, view)
	}
}

// jobFinding is for a Job or CronJob, which restamp never runs quite as Reloader does.
func jobFinding(o *workload.Object, view *workload.View) finding {
	const needsValues = "restamp needs the chart's jobs values for it, and then "
	f := finding{check: "jobs"}
	switch {
	case metav1.GetControllerOfNoCopy(&o.Metadata) != nil && !o.Kind.IsCronJob():
		f.message = "Reloader deletes and creates it again when its config changes, and restamp leaves it to its owner"
	case view.Enrolment != workload.In:
		f.message = "Reloader runs it when its config changes, and restamp does so only if it asks"
		f.command = annotate(inspect.NameOf(o), &o.Metadata, reloaderDomain+"auto", "true")
	case o.Kind.IsCronJob():
		f.message = needsValues + "keeps to its concurrencyPolicy and suspend, which Reloader does not"
	default:
		f.message = needsValues + "runs a copy, where Reloader deletes and creates it again"
	}
	return f
}

// settingFindings are for a workload that restamp can take over.
func (m *migration) settingFindings(ctx context.Context, o *workload.Object, view *workload.View) []finding {
	var findings []finding
	home := o.Metadata.Namespace
	if holder := o.TemplateFrom(); holder != "" {
		const message = "Reloader does not follow its workloadRef, and restamp will roll it for the sources of deployment/"
		findings = append(findings, finding{check: "kinds", message: message + holder})
	}
	onlyByFlag := m.peer.autoReloadAll && o.Enrolment(m.terms().Unenrolled()) == workload.Out
	if onlyByFlag && !m.reader.Namespace(ctx, home).Enrols() {
		findings = append(findings, finding{
			check:   "namespaces",
			message: "only --auto-reload-all covers it, so its namespace needs a label",
			command: inspect.Shell("kubectl", "label", "namespace", home, api.EnabledLabel+"=true"),
		})
	}
	for _, complaint := range view.Complaints {
		findings = append(findings, finding{check: "annotations", message: complaint})
	}
	for _, use := range view.Uses {
		if command := m.consentCommand(ctx, use.Ref, home); command != "" {
			message := use.String() + " does not consent to its namespace, so a change to it would roll nothing"
			findings = append(findings, finding{"consent", message, command})
		}
	}
	return findings
}

// consentCommand is empty unless the source is in another namespace, and has yet to consent to home.
func (m *migration) consentCommand(ctx context.Context, ref api.Ref, home string) inspect.Command {
	if ref.Namespace == home {
		return ""
	}
	object, err := m.reader.Meta(ctx, cluster.SourceTarget(ref))
	if err != nil && !apierrors.IsNotFound(err) {
		m.reader.Unchecked.Addf("whether %s consents: %s", ref, cluster.Why(err))
		return ""
	}
	var meta source.Meta
	if object != nil {
		meta = source.MetaOf(object, labels.Everything())
	}
	if meta.Allows(home) {
		return ""
	}
	// Each command for a source keeps the namespaces of the ones before it.
	m.consents[ref] = api.Union(slices.Concat(m.consents[ref], meta.Consent), []string{home})
	return annotate(inspect.SourceName(ref), object, api.AllowNamespacesAnnotation, strings.Join(m.consents[ref], ","))
}

func annotate(name inspect.Name, meta *metav1.ObjectMeta, key, value string) inspect.Command {
	return inspect.Amend(name, meta, "annotate", "--overwrite", key+"="+value)
}
