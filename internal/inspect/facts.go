package inspect

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/workload"
)

// Facts are what has been read about one workload. What the caller may not read is left out.
type Facts struct {
	Standing
	Now time.Time

	// Sources has the metadata of the sources of the view's uses. It is nil for one that does not exist.
	Sources map[api.Ref]*metav1.ObjectMeta
	// Namespace is the workload's, and OwnNamespace is its installation's.
	Namespace, OwnNamespace Namespace

	// Referrers are the Argo Rollouts that run a Deployment's template.
	Referrers []*workload.View
	// ReferrersUnlisted is why those could not be listed, if they could not.
	ReferrersUnlisted string

	// Before are the workloads whose rollouts come first, and OrderComplaints are about the names that lead to none.
	Before          []*workload.View
	OrderComplaints []string

	// StatefulSet and Pods are only needed if [NeedsPods] says so.
	StatefulSet *appsv1.StatefulSet
	Pods        []pods.Pod

	// Staying are the pods that the workload is going to keep. They are only needed if [HasDoubts] says so,
	// or to name those that are stale. PodsUnlisted is why they could not be listed, if they could not.
	Staying      []pods.Pod
	PodsUnlisted string
	// Holders are those of the [ImmutableSources].
	Holders pods.Holders

	// PodsWithoutPins are those in the namespace that have missed their pins, whichever workload they belong to.
	PodsWithoutPins []*metav1.ObjectMeta
	// WithoutCopy names the sources that an undo has pinned to content of which no copy exists.
	WithoutCopy []string
}
