package cluster

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// ChartLabel selects restamp's Deployments.
const ChartLabel = "app.kubernetes.io/name=restamp"

// findInstallations reads restamp's Deployments. If the caller may not list them all,
// it tries the usual namespaces, and then asks the webhooks that serve the home namespace.
func (r *Reader) findInstallations(ctx context.Context, parse ArgsParser) error {
	defaults, err := parse(nil)
	if err != nil {
		return err
	}
	r.Installations = inspect.Installations{Complete: true, Extensions: defaults.Extensions}
	if err := r.readDeployments(ctx, metav1.NamespaceAll, parse); !apierrors.IsForbidden(err) {
		return err
	}

	r.Installations.Complete = false
	for _, namespace := range api.Union([]string{r.Home}, []string{"restamp", "restamp-system"}) {
		if err := r.readDeployments(ctx, namespace, parse); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	r.askWebhooks(ctx, parse)
	return nil
}

func (r *Reader) readDeployments(ctx context.Context, namespace string, parse ArgsParser) error {
	list := r.Kube.AppsV1().Deployments(namespace).List
	return feed.Each(ctx, list, paged(ChartLabel), func(deployment *appsv1.Deployment) error {
		for _, container := range deployment.Spec.Template.Spec.Containers {
			words := slices.Concat(container.Command, container.Args)
			run := slices.Index(words, "run")
			if run < 0 {
				continue
			}
			settings, err := parse(words[run+1:])
			if err != nil {
				r.Installations.Complete = false
				r.noteUnreadable(deployment.Namespace+"/"+deployment.Name, err)
				continue
			}
			settings.OwnNamespace = cmp.Or(settings.OwnNamespace, deployment.Namespace)
			found := &inspect.Installation{Settings: settings, Deployment: deployment, Container: &container}
			r.Installations.Known = append(r.Installations.Known, found)
		}
		return nil
	})
}

// Standing says which installation serves the workload.
func (r *Reader) Standing(ctx context.Context, o *workload.Object) inspect.Standing {
	return r.Installations.Standing(o, r.forScope(ctx, o.Metadata.Namespace, r.Installations.Known...))
}

// Serves reports whether the namespace is in the installation's scope.
func (r *Reader) Serves(ctx context.Context, installation *inspect.Installation, namespace string) bool {
	return installation.Serves(r.forScope(ctx, namespace, installation))
}

// forScope reads the namespace only if one of the installations goes by its labels.
func (r *Reader) forScope(ctx context.Context, name string, installations ...*inspect.Installation) inspect.Namespace {
	if slices.ContainsFunc(installations, func(i *inspect.Installation) bool { return i.ReadsLabelsOf(name) }) {
		return r.Namespace(ctx, name)
	}
	return inspect.Namespace{Name: name}
}

// NoteIgnoredKinds notes the kinds of source that the workload's installation leaves out.
func (r *Reader) NoteIgnoredKinds(s inspect.Standing) {
	for _, kind := range api.SourceKinds() {
		if s.Installation != nil && !s.Installation.Follows(kind) {
			const note = "every %s: the installation %s ignores that kind, so a change rolls nothing"
			r.Unchecked.Addf(note, kind.Kind(), s.Installation)
		}
	}
}

func (r *Reader) noteUnreadable(installation string, err error) {
	r.Unchecked.Addf("the installation %s, whose arguments cannot be read: %v", installation, err)
}

func (r *Reader) noteUnknownSettings() {
	reason := "you cannot read its Deployment, and its webhook tells them only to someone who may patch a workload " +
		"that it serves"
	if r.Installations.Complete {
		reason = "no Deployment is labelled " + ChartLabel
	}
	r.Unchecked.Addf("restamp's settings and its cluster-wide hold: %s, so this goes by the workloads' records", reason)
}
