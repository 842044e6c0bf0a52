package pods

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/workload"
)

// pageSize bounds the memory of a listing.
const pageSize = 250

// ErrUnknowable is for a workload whose pods cannot be told from others.
var ErrUnknowable = errors.New("its selector and the pods' owners do not tell which pods are its own")

// Each visits the pods of a namespace, or of all, that match the selector. It holds one page at a time.
func Each(ctx context.Context, client kubernetes.Interface, namespace, selector string, visit func(*corev1.Pod)) error {
	options := metav1.ListOptions{LabelSelector: selector, Limit: pageSize}
	return feed.Each(ctx, client.CoreV1().Pods(namespace).List, options, func(pod *corev1.Pod) error {
		visit(pod)
		return nil
	})
}

// HoldersOf lists the nodes that hold the sources, which are all in the namespace.
func HoldersOf(ctx context.Context, client kubernetes.Interface, namespace string, refs []api.Ref) (Holders, error) {
	holders := Holders{}
	for _, ref := range refs {
		holders[ref] = nil
	}
	if err := Each(ctx, client, namespace, "", holders.Add); err != nil {
		return nil, fmt.Errorf("listing the pods in namespace %s: %w", namespace, err)
	}
	return holders, nil
}

// Owned lists the pods of which a StatefulSet or DaemonSet is the controller.
func Owned(ctx context.Context, client kubernetes.Interface, o *workload.Object) (owned []Pod, err error) {
	err = Each(ctx, client, o.Metadata.Namespace, o.Selector(), func(pod *corev1.Pod) {
		if metav1.IsControlledBy(pod, &o.Metadata) {
			owned = append(owned, Of(pod))
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing the pods of %s: %w", o.Metadata.Name, err)
	}
	return owned, nil
}

// Staying lists the pods that a workload is going to keep. It leaves out those that
// are terminating, and those that its controller is replacing for a later template.
func Staying(ctx context.Context, client kubernetes.Interface, o *workload.Object) ([]Pod, error) {
	if o.Kind.RunsJobs() || o.Selector() == "" {
		return nil, ErrUnknowable
	}
	f, err := familyOf(ctx, client, o)
	if err != nil {
		return nil, fmt.Errorf("listing the revisions of %s: %w", o.Metadata.Name, err)
	}

	var staying []Pod
	ownsAny := false
	err = Each(ctx, client, o.Metadata.Namespace, o.Selector(), func(pod *corev1.Pod) {
		p := Of(pod)
		if !f.owns(p) {
			return
		}
		ownsAny = true
		if !p.Terminating && !p.Finished && !f.replaces(p) {
			staying = append(staying, p)
		}
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("listing the pods of %s: %w", o.Metadata.Name, err)
	case !ownsAny && !o.Kind.BuiltIn():
		// A custom kind may own its pods through objects that restamp does not know.
		return nil, ErrUnknowable
	}
	return staying, nil
}

// A family is a workload and its revisions. Each map says whether the pods of a revision are being replaced.
type family struct {
	*workload.Object
	replicaSets map[types.UID]bool
	// labelled are the ControllerRevisions, by the label on their pods.
	labelled map[string]bool
}

func familyOf(ctx context.Context, client kubernetes.Interface, o *workload.Object) (family, error) {
	f := family{Object: o, replicaSets: map[types.UID]bool{}, labelled: map[string]bool{}}
	// Only the built-in controllers are known to replace every pod of an earlier revision.
	replacing := o.Kind.BuiltIn() && !o.Progress().Phase.Idle() && o.Partition() == 0 && (!o.Observed() || o.HasOldPods())
	if !replacing && !f.hasReplicaSets() {
		return f, nil
	}
	template, err := o.PodTemplate()
	if err != nil {
		return f, err
	}
	owner := revision.Owner{Kind: o.Kind, Namespace: o.Metadata.Namespace, UID: o.Metadata.UID, Selector: o.Selector()}
	return f, revision.Each(ctx, client, owner, func(r *revision.Revision) {
		replaced := replacing && !r.Has(template)
		switch {
		case f.hasReplicaSets():
			f.replicaSets[r.UID] = replaced
		case o.Kind.IsStatefulSet():
			f.labelled[r.Name] = replaced
		default:
			f.labelled[r.Labels[appsv1.ControllerRevisionHashLabelKey]] = replaced
		}
	})
}

func (f family) hasReplicaSets() bool { return f.Kind.IsDeployment() || f.Kind.IsArgoRollout() }

// owns also takes an orphan that a StatefulSet or DaemonSet is about to adopt.
func (f family) owns(p Pod) bool {
	if f.hasReplicaSets() {
		_, owned := f.replicaSets[p.Owner.UID]
		return owned
	}
	return p.Owner.UID == f.Metadata.UID || p.Owner.UID == "" && p.Revision != "" && f.Kind.BuiltIn()
}

func (f family) replaces(p Pod) bool { return f.replicaSets[p.Owner.UID] || f.labelled[p.Revision] }
