// Package pin ties config to a workload's revision. The pod template keeps the user's names and lists
// the digests. Each pod is pointed at immutable copies of that content, which its revision owns.
package pin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/source"
)

var errUnmanaged = errors.New("it belongs to no revision of a workload that has opted in")

// revisionOf reads the revision that the pod claims to be of. Whoever creates a pod can claim any, so only what is stored counts.
func revisionOf(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) (*revision.Revision, error) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.APIVersion != appsv1.SchemeGroupVersion.String() {
		return nil, errUnmanaged
	}
	if owner.Kind == "ReplicaSet" {
		set, err := client.AppsV1().ReplicaSets(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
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
	stored, err := client.AppsV1().ControllerRevisions(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading its ControllerRevision: %w", err)
	}
	if controller := metav1.GetControllerOfNoCopy(stored); controller == nil || controller.UID != owner.UID {
		return nil, errUnmanaged
	}
	return revision.OfControllerRevision(stored)
}

// A Copy is where a revision keeps its content of one use. It exists once the revision has had a pod.
type Copy struct {
	Use source.Use
	Pin api.Pin
	// Ref names the copy. That takes no key, so a lost key loses no copy.
	Ref api.Ref
}

// Copies lists one for each of the revision's pins.
func Copies(r *revision.Revision) (copies []Copy) {
	pins := api.Pins(r.Template.Annotations[api.PinsAnnotation]).Parse()
	for _, use := range source.UsesOf(r.Namespace, &r.Template.Spec) {
		if pin, pinned := pins.Find(use.Entry(r.Namespace)); pinned && len(copies) < source.MaxUses {
			suffix := "-" + fingerprint(string(r.UID), pin)[:10]
			stem := strings.TrimRight(use.Name[:min(len(use.Name), validation.DNS1123SubdomainMaxLength-len(suffix))], ".")
			copies = append(copies, Copy{use, pin, api.Ref{Namespace: r.Namespace, Kind: use.Kind, Name: stem + suffix}})
		}
	}
	return copies
}

// fingerprint tells the pins of an owner apart, and fits a label.
func fingerprint(owner string, pin api.Pin) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %s %s %s", owner, pin.Ref, pin.Keys, pin.Digest)))
}
