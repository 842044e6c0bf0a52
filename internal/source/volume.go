package source

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
)

// A volumePart is one source of a volume.
type volumePart struct {
	Reference
	items []corev1.KeyToPath
}

func volumeParts(volume *corev1.Volume, via Via) (parts []volumePart) {
	add := func(kind api.SourceKind, name *string, optional *bool, items []corev1.KeyToPath) {
		keys := make([]string, len(items))
		for i, item := range items {
			keys[i] = item.Key
		}
		use := newUse(kind, *name, optional, KeysOf(keys...), via)
		parts = append(parts, volumePart{Reference{Use: use, Holder: volume.Name, Field: name}, items})
	}
	if v := volume.ConfigMap; v != nil {
		add(api.ConfigMap, &v.Name, v.Optional, v.Items)
	}
	if v := volume.Secret; v != nil {
		add(api.Secret, &v.SecretName, v.Optional, v.Items)
	}
	if volume.Projected != nil {
		for _, projection := range volume.Projected.Sources {
			if p := projection.ConfigMap; p != nil {
				add(api.ConfigMap, &p.Name, p.Optional, p.Items)
			}
			if p := projection.Secret; p != nil {
				add(api.Secret, &p.Name, p.Optional, p.Items)
			}
		}
	}
	return parts
}

// mounts are those of one volume, in all containers.
type mounts []corev1.VolumeMount

func mountsOf(volume string, containers []*corev1.Container) (found mounts) {
	for _, container := range containers {
		for _, mount := range container.VolumeMounts {
			if mount.Name == volume {
				found = append(found, mount)
			}
		}
	}
	return found
}

// Unmounted names the volumes of ConfigMaps and Secrets that no container mounts.
func Unmounted(pod *corev1.PodSpec) (names []string) {
	for i, volume := range pod.Volumes {
		if len(volumeParts(&pod.Volumes[i], Volume)) > 0 && len(mountsOf(volume.Name, containersOf(pod))) == 0 {
			names = append(names, volume.Name)
		}
	}
	return names
}

func (m mounts) via() Via {
	hasSubPath := func(mount corev1.VolumeMount) bool { return mount.SubPath != "" || mount.SubPathExpr != "" }
	if slices.ContainsFunc(m, hasSubPath) {
		return SubPath
	}
	return Volume
}

// narrow leaves the keys that some mount shows. The volume still needs all of its items.
func (m mounts) narrow(part volumePart) Use {
	var keys []string
	for _, mount := range m {
		// This takes in no subPath, an expression, and the kubelet's own links, such as ..data.
		sub := path.Clean(mount.SubPath)
		if sub == "." || strings.HasPrefix(sub, "..") || strings.Contains(sub, ",") {
			return part.Use
		}
		if len(part.items) == 0 {
			keys = append(keys, sub)
		}
		for _, item := range part.items {
			if strings.HasPrefix(path.Clean(item.Path)+"/", sub+"/") {
				keys = append(keys, item.Key)
			}
		}
	}
	part.Excluded = len(keys) == 0
	if !part.Excluded {
		part.Keys = KeysOf(keys...)
	}
	return part.Use
}
