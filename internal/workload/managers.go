package workload

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
)

// SpecWritten is when a manager of the pod template, other than restamp, last
// wrote. Times are kept per manager and not per field, so it may be too late.
func (o *Object) SpecWritten() time.Time {
	written := o.Metadata.CreationTimestamp.Time
	for _, write := range o.Metadata.ManagedFields {
		if write.Manager != api.FieldManager && write.Time != nil && write.Time.After(written) &&
			api.Owns(write, o.Kind.TemplatePath[len(o.Kind.TemplatePath)-1]) {
			written = write.Time.Time
		}
	}
	return written
}

// StatusWritten is the end of the second in which the status last changed, or zero.
func (o *Object) StatusWritten() (written time.Time) {
	for _, write := range o.Metadata.ManagedFields {
		// A custom kind need not have the subresource.
		ofStatus := write.Subresource == "status" || !o.Kind.BuiltIn() && api.Owns(write, "status")
		if write.Time != nil && ofStatus && write.Manager != api.FieldManager {
			written = api.Latest(written, write.Time.Add(time.Second))
		}
	}
	return written
}

// AuthorNamesItself reports whether the containers come from a tool that names its
// field manager in each write. A write that names none is then someone else's.
func (o *Object) AuthorNamesItself() bool {
	return slices.ContainsFunc(o.Metadata.ManagedFields, func(write metav1.ManagedFieldsEntry) bool {
		known := strings.HasPrefix(write.Manager, "kubectl-") || write.Manager == "helm" ||
			write.Manager == "argocd-controller"
		return (known || write.Operation == metav1.ManagedFieldsOperationApply) && api.Owns(write, "containers")
	})
}

// AppliedBy reports whether the manager applies the workload's containers server-side.
func (o *Object) AppliedBy(manager string) bool {
	return slices.ContainsFunc(o.Metadata.ManagedFields, func(write metav1.ManagedFieldsEntry) bool {
		return write.Manager == manager && write.Operation == metav1.ManagedFieldsOperationApply &&
			api.Owns(write, "containers")
	})
}
