// Package revision reads the pod templates that a workload's controller keeps, as ReplicaSets or ControllerRevisions.
package revision

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/workload"
)

// NumberAnnotation is on a Deployment, and on each of its ReplicaSets.
const NumberAnnotation = "deployment.kubernetes.io/revision"

// A Revision is a ReplicaSet or a ControllerRevision.
type Revision struct {
	metav1.ObjectMeta
	Kind string
	// Number is zero until the controller has given it one.
	Number   int64
	Template corev1.PodTemplateSpec
	// Idle is whether it is known to want no pod.
	Idle bool
}

// OfReplicaSet is for a Deployment or an Argo Rollout.
func OfReplicaSet(set *appsv1.ReplicaSet) *Revision {
	text := cmp.Or(set.Annotations["rollout.argoproj.io/revision"], set.Annotations[NumberAnnotation])
	number, _ := strconv.ParseInt(text, 10, 64)
	return &Revision{
		ObjectMeta: set.ObjectMeta,
		Kind:       "ReplicaSet",
		Number:     number,
		Template:   set.Spec.Template,
		Idle:       ptr.Deref(set.Spec.Replicas, 1) == 0,
	}
}

// OfControllerRevision is for the other kinds. Its data is a patch that has the whole template.
func OfControllerRevision(stored *appsv1.ControllerRevision) (*Revision, error) {
	var patch struct {
		Spec struct{ Template corev1.PodTemplateSpec }
	}
	if err := json.Unmarshal(stored.Data.Raw, &patch); err != nil {
		return nil, fmt.Errorf("reading the template of %s: %w", stored.Name, err)
	}
	return &Revision{
		ObjectMeta: stored.ObjectMeta,
		Kind:       "ControllerRevision",
		Number:     stored.Revision,
		Template:   patch.Spec.Template,
	}, nil
}

// Has reports whether the revision was made from that template.
func (r *Revision) Has(template *corev1.PodTemplateSpec) bool {
	return equality.Semantic.DeepEqual(AsWritten(&r.Template), AsWritten(template))
}

// AsWritten returns a copy of the template without the label that a ReplicaSet's owner adds to it.
func AsWritten(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	template = template.DeepCopy()
	maps.DeleteFunc(template.Labels, func(key, _ string) bool { return strings.HasSuffix(key, "pod-template-hash") })
	return template
}

// An Owner is a workload that has revisions.
type Owner struct {
	Kind      *workload.Kind
	Namespace string
	// UID is empty to take the revisions of every owner.
	UID types.UID
	// Orphans takes those that have no owner instead.
	Orphans bool
	// Selector is that of its pods, which its revisions match too. It only narrows the listing, so it may be empty.
	Selector string
}

// Each visits the owner's revisions, a page at a time.
func Each(ctx context.Context, client kubernetes.Interface, owner Owner, visit func(*Revision)) error {
	options := metav1.ListOptions{LabelSelector: owner.Selector, Limit: 50}
	if owner.Kind.IsDeployment() || owner.Kind.IsArgoRollout() {
		list := client.AppsV1().ReplicaSets(owner.Namespace).List
		return feed.Each(ctx, list, options, func(set *appsv1.ReplicaSet) error {
			if owner.controls(set) {
				visit(OfReplicaSet(set))
			}
			return nil
		})
	}
	list := client.AppsV1().ControllerRevisions(owner.Namespace).List
	return feed.Each(ctx, list, options, func(stored *appsv1.ControllerRevision) error {
		if !owner.controls(stored) {
			return nil
		}
		revision, err := OfControllerRevision(stored)
		if err == nil {
			visit(revision)
		}
		return err
	})
}

func (o Owner) controls(object metav1.Object) bool {
	controller := metav1.GetControllerOfNoCopy(object)
	if o.Orphans {
		return controller == nil
	}
	return controller != nil && (o.UID == "" || controller.UID == o.UID)
}
