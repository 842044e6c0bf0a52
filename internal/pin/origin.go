package pin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/workload"
)

var (
	errUnmanaged  = errors.New("it belongs to no revision of a workload that has opted in")
	errOtherShard = errors.New("it belongs to a workload of another shard")
)

// Experiments is where the API serves the objects through which an Argo Rollout tries its revisions side by side.
func Experiments() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "experiments"}
}

// An origin is where a pod comes from.
type origin struct {
	*revision.Revision
	// owner runs the revision, and holder has its stamp. They differ for an Argo Rollout with a workloadRef.
	owner, holder *workload.Object
}

// lineage is the same for the copies of one pin in all of a workload's revisions.
func (o *origin) lineage(pin api.Pin) string { return fingerprint(o.owner.Metadata.UID, pin) }

// originOf reads what the pod claims to come from.
// Whoever creates a pod can claim anything, so only what is stored counts.
func (p *Pinner) originOf(ctx context.Context, pod *metav1.ObjectMeta) (*origin, error) {
	rev, err := p.revisionOf(ctx, pod)
	if err != nil {
		return nil, err
	}
	owner, err := p.ownerOf(ctx, &rev.ObjectMeta)
	if err != nil {
		return nil, err
	}
	holder := owner
	if name := owner.TemplateFrom(); name != "" {
		if holder, err = p.fetch(ctx, appsv1.SchemeGroupVersion.WithKind("Deployment"), rev.Namespace, name); err != nil {
			return nil, err
		}
	}
	return &origin{Revision: rev, owner: owner, holder: holder}, p.checkOptIn(ctx, holder)
}

func (p *Pinner) revisionOf(ctx context.Context, pod *metav1.ObjectMeta) (*revision.Revision, error) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.APIVersion != appsv1.SchemeGroupVersion.String() {
		return nil, errUnmanaged
	}
	if owner.Kind == "ReplicaSet" {
		set, err := p.Client.AppsV1().ReplicaSets(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
		if err != nil {
			return nil, fmt.Errorf("reading its ReplicaSet: %w", err)
		}
		if set.UID != owner.UID {
			return nil, errUnmanaged
		}
		return revision.OfReplicaSet(set), nil
	}

	name := pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	if owner.Kind == "DaemonSet" {
		name = owner.Name + "-" + name
	}
	stored, err := p.Client.AppsV1().ControllerRevisions(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading its ControllerRevision: %w", err)
	}
	if controller := metav1.GetControllerOfNoCopy(stored); controller == nil || controller.UID != owner.UID {
		return nil, errUnmanaged
	}
	return revision.OfControllerRevision(stored)
}

// ownerOf reads the workload that controls a revision, directly or through an Experiment.
func (p *Pinner) ownerOf(ctx context.Context, rev *metav1.ObjectMeta) (*workload.Object, error) {
	ref := metav1.GetControllerOfNoCopy(rev)
	inExperiment := ref != nil && ref.Kind == "Experiment" && ref.APIVersion == Experiments().GroupVersion().String()
	if inExperiment && slices.ContainsFunc(p.Kinds, (*workload.Kind).IsArgoRollout) {
		experiments := p.Metadata.Resource(Experiments()).Namespace(rev.Namespace)
		experiment, err := experiments.Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, fmt.Errorf("reading its Experiment: %w", err)
		}
		if experiment.UID != ref.UID {
			return nil, errUnmanaged
		}
		ref = metav1.GetControllerOfNoCopy(experiment)
	}
	if ref == nil {
		return nil, errUnmanaged
	}
	owner, err := p.fetch(ctx, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind), rev.Namespace, ref.Name)
	if err == nil && owner.Metadata.UID != ref.UID {
		return nil, errUnmanaged
	}
	return owner, err
}

func (p *Pinner) fetch(
	ctx context.Context,
	kind schema.GroupVersionKind,
	namespace, name string,
) (*workload.Object, error) {
	i := slices.IndexFunc(p.Kinds, func(k *workload.Kind) bool { return k.Is(kind.Group, kind.Kind) && k.HasRevisions() })
	if i < 0 {
		return nil, errUnmanaged
	}
	// Only the leader has discovered where a custom kind is served.
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	// A list by name would take no further right, but can wait 100 ms for the API server's cache.
	body, err := feed.Request(p.Client.CoreV1().RESTClient().Get(), resource, namespace).Name(name).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return nil, errUnmanaged
	}
	if err != nil {
		return nil, fmt.Errorf("reading its workload: %w", err)
	}
	return p.Kinds[i].Unmarshal(body)
}

func (p *Pinner) checkOptIn(ctx context.Context, holder *workload.Object) error {
	if !p.Covers(holder.Metadata.Labels) {
		return errOtherShard
	}
	terms := p.Terms
	if holder.Enrolment(terms) != workload.In && p.NamespaceLabel {
		namespace, err := p.Metadata.Resource(api.Namespaces()).Get(ctx, holder.Metadata.Namespace, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("reading its namespace: %w", err)
		}
		terms.NamespaceEnrolled = workload.Enrols(namespace.Labels)
	}
	if holder.Enrolment(terms) != workload.In {
		return errUnmanaged
	}
	return nil
}
