package audit

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/audit"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/workload"
)

// revisionPageSize bounds the memory of a listing of revisions.
const revisionPageSize = 250

// A look reads the cluster once. It lists each kind, so that its requests grow with pages and not with objects.
type look struct {
	reader *cluster.Reader
	audit  *audit.Audit
	// namespaces has only the empty name for all.
	namespaces []string
	selection  audit.Selection
	// forbidden is the reason that the report gives for a listing which the caller has no right to, if there was one.
	forbidden string
}

func newLook(reader *cluster.Reader, targets []cluster.Target, allNamespaces bool) *look {
	l := &look{reader: reader}
	for _, target := range targets {
		l.namespaces = api.Union(l.namespaces, []string{target.Namespace})
		if isSource(target) {
			l.selection.Sources = append(l.selection.Sources, target.Ref())
		} else {
			l.selection.Owners = append(l.selection.Owners, target.Name)
		}
	}
	switch {
	case allNamespaces:
		l.namespaces = []string{metav1.NamespaceAll}
	case len(targets) == 0:
		l.namespaces = []string{reader.Home}
	}
	if len(l.namespaces) == 1 {
		l.selection.Namespace = l.namespaces[0]
	}
	l.audit = audit.New(l.selection)
	return l
}

// run reads the sources first, so that a pass holds for the content that they had as it began.
func (l *look) run(ctx context.Context) *audit.Report {
	l.reader.Refresh()
	for _, namespace := range l.namespaces {
		l.readSources(ctx, namespace)
		l.readOwners(ctx, namespace)
		if err := pods.Each(ctx, l.reader.Kube, namespace, "", l.audit.AddPod); err != nil {
			l.audit.Unchecked(audit.Listing{Namespace: namespace, Kind: audit.PodKind}, l.why(err))
		}
	}
	if l.audit.NeedsRevisions() {
		for _, namespace := range l.namespaces {
			l.readRevisions(ctx, namespace)
		}
	}
	return l.audit.Report()
}

func (l *look) why(err error) string {
	if apierrors.IsForbidden(err) {
		l.forbidden = cluster.Why(err)
	}
	return cluster.Why(err)
}

// lacksRight reports whether the report fails for something that no waiting will mend.
func (l *look) lacksRight(report *audit.Report) bool {
	forbidden := func(note string) bool { return strings.HasSuffix(note, l.forbidden) }
	return l.forbidden != "" && slices.ContainsFunc(report.Unchecked, forbidden)
}

func (l *look) readSources(ctx context.Context, namespace string) {
	for _, kind := range api.SourceKinds() {
		named := slices.DeleteFunc(slices.Clone(l.selection.Sources), func(ref api.Ref) bool {
			return ref.Kind != kind || ref.Namespace != namespace
		})
		if len(named) == 0 && len(l.selection.Sources) > 0 && len(l.selection.Owners) == 0 {
			continue
		}
		add := func(meta *metav1.ObjectMeta) { l.audit.AddSource(kind, meta) }
		err := l.reader.EachMeta(ctx, cluster.Listing{Resource: kind.API(), Namespace: namespace}, add)
		if err == nil {
			continue
		}

		l.audit.Unlisted(audit.Listing{Namespace: namespace, Kind: kind.String()}, l.why(err))
		// A role may grant one source by its name. One that cannot be read either stays unchecked.
		for _, ref := range named {
			if meta, err := l.reader.Meta(ctx, cluster.SourceTarget(ref)); err == nil {
				add(meta)
			}
		}
	}
}

func (l *look) readOwners(ctx context.Context, namespace string) {
	note := func(kind string, err error) {
		if err != nil && !errors.Is(err, workload.ErrNotServed) {
			l.audit.Unlisted(audit.Listing{Namespace: namespace, Kind: kind}, l.why(err))
		}
	}
	for _, kind := range l.reader.Kinds() {
		// A Job's pods have no hash, so its record says nothing about them.
		if !kind.RunsJobs() {
			note(kind.String(), l.reader.EachOfKind(ctx, kind, namespace, l.audit.AddWorkload))
		}
	}
	listing := cluster.Listing{Resource: replicaSets(), Namespace: namespace}
	note(audit.ReplicaSetKind, l.reader.EachMeta(ctx, listing, l.audit.AddController))
	listing.Resource = jobs()
	note(audit.JobKind, l.reader.EachMeta(ctx, listing, l.audit.AddController))
}

func (l *look) readRevisions(ctx context.Context, namespace string) {
	apps := l.reader.Kube.AppsV1()
	options := metav1.ListOptions{Limit: revisionPageSize}
	err := feed.Each(ctx, apps.ReplicaSets(namespace).List, options, func(r *appsv1.ReplicaSet) error {
		l.audit.AddRevision(&r.ObjectMeta, &r.Spec.Template.Spec)
		return nil
	})
	if err != nil {
		l.audit.Unchecked(audit.Listing{Namespace: namespace, Kind: audit.ReplicaSetKind}, l.why(err))
	}

	err = feed.Each(ctx, apps.ControllerRevisions(namespace).List, options, func(r *appsv1.ControllerRevision) error {
		var patch struct {
			Spec struct {
				Template corev1.PodTemplateSpec `json:"template"`
			} `json:"spec"`
		}
		// Other controllers keep what they like in a revision.
		if json.Unmarshal(r.Data.Raw, &patch) == nil {
			l.audit.AddRevision(&r.ObjectMeta, &patch.Spec.Template.Spec)
		}
		return nil
	})
	if err != nil {
		l.audit.Unchecked(audit.Listing{Namespace: namespace, Kind: "controllerrevision"}, l.why(err))
	}
}
