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
	type class struct {
		api.Ref
		refreshed bool
	}
	byClass := map[class]Use{}
	add := func(use Use) {
		// A name that no source can have is left for the API server to refuse.
		if use.Namespace = namespace; !use.Valid() {
			return
		}
		c := class{use.Ref, use.Via == Volume}
		if known, ok := byClass[c]; ok {
			use.absorb(known)
		}
		byClass[c] = use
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
		for _, use := range volumeUses(&pod.Volumes[i].VolumeSource) {
			use.Via = mountedVia(pod.Volumes[i].Name, containers)
			add(use)
			blocksPod[use.Ref] = blocksPod[use.Ref] || use.Required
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

func envUses(container *corev1.Container) []Use {
	var uses []Use
	for _, env := range container.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			uses = append(uses, newUse(api.ConfigMap, ref.Name, ref.Optional, KeysOf(ref.Key)))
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

func volumeUses(volume *corev1.VolumeSource) []Use {
	var uses []Use
	if v := volume.ConfigMap; v != nil {
		uses = append(uses, newUse(api.ConfigMap, v.Name, v.Optional, itemKeys(v.Items)))
	}
	if v := volume.Secret; v != nil {
		uses = append(uses, newUse(api.Secret, v.SecretName, v.Optional, itemKeys(v.Items)))
	}
	if volume.Projected != nil {
		for _, projection := range volume.Projected.Sources {
			if p := projection.ConfigMap; p != nil {
				uses = append(uses, newUse(api.ConfigMap, p.Name, p.Optional, itemKeys(p.Items)))
			}
			if p := projection.Secret; p != nil {
				uses = append(uses, newUse(api.Secret, p.Name, p.Optional, itemKeys(p.Items)))
			}
		}
	}
	return uses
}

func mountedVia(volume string, containers []corev1.Container) Via {
	for i := range containers {
		for _, mount := range containers[i].VolumeMounts {
			if mount.Name == volume && (mount.SubPath != "" || mount.SubPathExpr != "") {
				return SubPath
			}
		}
	}
	return Volume
}

func newUse(kind api.SourceKind, name string, optional *bool, keys KeySet) Use {
	use := Use{Ref: api.Ref{Kind: kind, Name: name}, Selection: Selection{Keys: keys}, Required: !ptr.Deref(optional, false)}
	if use.Required {
		use.Needs = keys
	}
	return use
}

func itemKeys(items []corev1.KeyToPath) KeySet {
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i] = item.Key
	}
	return KeysOf(keys...)
}
