package source

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
)

// UsesOf lists what a pod in the namespace consumes.
func UsesOf(namespace string, pod *corev1.PodSpec) []Use {
	byClass := classes{}
	containers := containersOf(pod)
	startsWithout := map[api.Ref]bool{}
	for _, container := range containers {
		required := map[api.Ref]bool{}
		for _, r := range envReferences(container) {
			byClass.add(namespace, r.Use)
			required[r.Ref] = required[r.Ref] || r.Required
		}
		for ref, is := range required {
			startsWithout[ref] = startsWithout[ref] || !is
		}
	}
	blocksPod := map[api.Ref]bool{}
	for i := range pod.Volumes {
		mounts := mountsOf(pod.Volumes[i].Name, containers)
		if len(mounts) == 0 {
			// The kubelet does not set up a volume that no container mounts.
			continue
		}
		for _, part := range volumeParts(&pod.Volumes[i], mounts.via()) {
			byClass.add(namespace, mounts.narrow(part))
			blocksPod[part.Ref] = blocksPod[part.Ref] || part.Required
		}
	}
	byClass.noteFormerKeys(namespace, pod)

	uses := Merge(slices.Collect(maps.Values(byClass)))
	for i, use := range uses {
		local := api.Ref{Kind: use.Kind, Name: use.Name}
		starts, inEnv := startsWithout[local]
		_, inVolume := blocksPod[local]
		uses[i].Gates = blocksPod[local] || inEnv && !starts && !inVolume
	}
	return uses
}

// classes gather the uses of each source into those that the kubelet refreshes, and the rest.
type classes map[class]Use

type class struct {
	api.Ref
	refreshed bool
}

func (all classes) add(namespace string, use Use) {
	// A name that no source can have is left for the API server to refuse.
	use.Namespace = namespace
	if !use.Valid() {
		return
	}
	c := class{use.Ref, use.Via == Volume}
	if known, ok := all[c]; ok {
		use.absorb(known)
	}
	all[c] = use
}

// A Reference is one place in a pod spec that names a source. Its Use has no namespace.
type Reference struct {
	Use
	// Holder is the name of the container or the volume, and Field points to the source's name in the spec.
	Holder string
	Field  *string
}

// References lists those that some container consumes.
func References(pod *corev1.PodSpec) (references []Reference) {
	containers := containersOf(pod)
	for _, container := range containers {
		references = append(references, envReferences(container)...)
	}
	for i := range pod.Volumes {
		if mounts := mountsOf(pod.Volumes[i].Name, containers); len(mounts) > 0 {
			for _, part := range volumeParts(&pod.Volumes[i], mounts.via()) {
				part.Use = mounts.narrow(part)
				references = append(references, part.Reference)
			}
		}
	}
	return references
}

// Named lists every source that a kubelet fetches for the pod, whether or not a container consumes it.
func Named(namespace string, pod *corev1.PodSpec) (refs []api.Ref) {
	add := func(kind api.SourceKind, name string) {
		refs = append(refs, api.Ref{Namespace: namespace, Kind: kind, Name: name})
	}
	for _, container := range containersOf(pod) {
		for _, r := range envReferences(container) {
			add(r.Kind, r.Name)
		}
	}
	for i := range pod.Volumes {
		for _, part := range volumeParts(&pod.Volumes[i], Volume) {
			add(part.Kind, part.Name)
		}
	}
	for _, secret := range pod.ImagePullSecrets {
		add(api.Secret, secret.Name)
	}
	return refs
}

// Covers reports whether the reference is one of those that make up the use.
func (u Use) Covers(r Reference) bool {
	return u.Kind == r.Kind && u.Name == r.Name && u.Via&r.Via != 0
}

// containersOf has the sidecars among the init containers.
func containersOf(pod *corev1.PodSpec) (all []*corev1.Container) {
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			all = append(all, &containers[i])
		}
	}
	return all
}

func envReferences(container *corev1.Container) (references []Reference) {
	add := func(kind api.SourceKind, name *string, optional *bool, keys KeySet) {
		r := Reference{newUse(kind, *name, optional, keys, Env), container.Name, name}
		if kind == api.ConfigMap {
			r.NeedsText = r.Needs
		}
		references = append(references, r)
	}
	for _, env := range container.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			add(api.ConfigMap, &ref.Name, ref.Optional, KeysOf(ref.Key))
		}
		if ref := env.ValueFrom.SecretKeyRef; ref != nil {
			add(api.Secret, &ref.Name, ref.Optional, KeysOf(ref.Key))
		}
	}
	for _, env := range container.EnvFrom {
		if ref := env.ConfigMapRef; ref != nil {
			add(api.ConfigMap, &ref.Name, ref.Optional, "")
		}
		if ref := env.SecretRef; ref != nil {
			add(api.Secret, &ref.Name, ref.Optional, "")
		}
	}
	return references
}

func newUse(kind api.SourceKind, name string, optional *bool, keys KeySet, via Via) Use {
	use := Use{
		Ref:       api.Ref{Kind: kind, Name: name},
		Selection: Selection{Keys: keys},
		Via:       via,
		Required:  !ptr.Deref(optional, false),
	}
	if use.Required {
		use.Needs = keys
	}
	return use
}
