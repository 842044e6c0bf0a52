package source

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
)

// ClassOf names the SecretProviderClass of a CSI volume, or is empty.
// Platforms run the driver under names of their own.
func ClassOf(volume *corev1.Volume) string {
	if volume.CSI == nil {
		return ""
	}
	return volume.CSI.VolumeAttributes["secretProviderClass"]
}

// ClassesOf lists the SecretProviderClasses that a pod in the namespace mounts.
func ClassesOf(namespace string, pod *corev1.PodSpec) (uses []Use) {
	for i := range pod.Volumes {
		ref := api.Ref{Namespace: namespace, Kind: api.SecretProviderClass, Name: ClassOf(&pod.Volumes[i])}
		if mounts := mountsOf(pod.Volumes[i].Name, containersOf(pod)); len(mounts) > 0 && ref.Valid() {
			uses = append(uses, Use{Ref: ref, Via: mounts.via()})
		}
	}
	return uses
}

// A Mount is what a pod reports of a SecretProviderClass: the digests of its objects' versions, at first sight and now.
type Mount struct {
	First, Now api.Digest
	// Late is whether the report had been rewritten before restamp first saw it,
	// so that the pod may not have started on First.
	Late bool
}

// ClassState is what is known of a SecretProviderClass.
// One that has gone counts as watched, since its pods may still report.
func ClassState(use Use, meta Meta, mounts []Mount) State {
	if meta.IsZero() {
		meta.Watch = api.Watched
	}
	return State{Use: use, Depth: Read, Meta: meta, Mounts: mounts}
}
