package source

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
)

// UsesOf lists what a pod in the namespace consumes.
func UsesOf(namespace string, pod *corev1.PodSpec) []Use {
	// A record from an earlier release covers every volume whole, whatever is mounted of it.
	byClass, former := classes{}, classes{}
	add := func(use Use) {
		byClass.add(namespace, use)
		former.add(namespace, use)
	}

	// Sidecars are among the init containers.
	containers := slices.Concat(pod.InitContainers, pod.Containers)
	startsWithout := map[api.Ref]bool{}
	for i := range containers {
		uses := envUses(&containers[i])
		required := map[api.Ref]bool{}
		for _, use := range uses {
			add(use)
			required[use.Ref] = required[use.Ref] || use.Required
		}
		for ref, is := range required {
			startsWithout[ref] = startsWithout[ref] || !is
		}
	}
	blocksPod := map[api.Ref]bool{}
	for i := range pod.Volumes {
		mounts := mountsOf(pod.Volumes[i].Name, containers)
		for _, part := range volumeParts(&pod.Volumes[i].VolumeSource) {
			part.Via = mounts.via()
			if former.add(namespace, part.Use); len(mounts) > 0 {
				// The kubelet does not set up a volume that no container mounts.
				byClass.add(namespace, mounts.narrow(part))
				blocksPod[part.Ref] = blocksPod[part.Ref] || part.Required
			}
		}
	}
	for c, use := range byClass {
		if keys := former[c].Keys; keys != use.Keys {
			use.Former = cmp.Or(keys, allKeys)
			byClass[c] = use
		}
	}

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
	if use.Namespace = namespace; !use.Valid() {
		return
	}
	c := class{use.Ref, use.Via == Volume}
	if known, ok := all[c]; ok {
		use.absorb(known)
	}
	all[c] = use
}

func envUses(container *corev1.Container) []Use {
	var uses []Use
	for _, env := range container.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			use := newUse(api.ConfigMap, ref.Name, ref.Optional, KeysOf(ref.Key))
			use.NeedsText = use.Needs
			uses = append(uses, use)
		}
		if ref := env.ValueFrom.SecretKeyRef; ref != nil {
			uses = append(uses, newUse(api.Secret, ref.Name, ref.Optional, KeysOf(ref.Key)))
		}
	}
	for _, env := range container.EnvFrom {
		if ref := env.ConfigMapRef; ref != nil {
			uses = append(uses, newUse(api.ConfigMap, ref.Name, ref.Optional, ""))
		}
		if ref := env.SecretRef; ref != nil {
			uses = append(uses, newUse(api.Secret, ref.Name, ref.Optional, ""))
		}
	}
	for i := range uses {
		uses[i].Via = Env
	}
	return uses
}

func newUse(kind api.SourceKind, name string, optional *bool, keys KeySet) Use {
	use := Use{Ref: api.Ref{Kind: kind, Name: name}, Selection: Selection{Keys: keys}, Required: !ptr.Deref(optional, false)}
	if use.Required {
		use.Needs = keys
	}
	return use
}
