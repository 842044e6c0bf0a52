package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A need is a ConfigMap or Secret that a pod refers to.
type need struct {
	secret   bool
	name     string
	optional *bool
	// variable is the key that a variable takes, if any, and items are those that a volume lists.
	variable string
	items    []corev1.KeyToPath
}

// A config is what a pod starts with: the versions of its sources, and the text of the keys that it consumes.
type config struct {
	reads  []Read
	values []string
}

// readConfig reads the pod's sources. It fails if a source or key is missing without which a kubelet would not start the pod.
func (c *Cluster) readConfig(ctx context.Context, pod *corev1.Pod) (got config, complete bool) {
	for _, n := range needsOf(&pod.Spec) {
		read, data, err := c.read(ctx, pod.Namespace, n)
		if err == nil {
			got.reads = append(got.reads, read)
			got.values = append(got.values, n.consumed(data)...)
		}
		if isOptional := n.optional != nil && *n.optional; !isOptional && (err != nil || !n.isMetBy(data)) {
			return config{}, false
		}
	}
	return got, true
}

// data has every key of a source. It is nil for one that no variable can take.
type data map[string]*string

func (c *Cluster) read(ctx context.Context, namespace string, n need) (Read, data, error) {
	all := data{}
	if n.secret {
		secret, err := c.Client.CoreV1().Secrets(namespace).Get(ctx, n.name, metav1.GetOptions{})
		if err != nil {
			return Read{}, nil, err
		}
		for key, value := range secret.Data {
			all[key] = new(string(value))
		}
		return Read{"secret/" + n.name, secret.UID, secret.ResourceVersion}, all, nil
	}

	configMap, err := c.Client.CoreV1().ConfigMaps(namespace).Get(ctx, n.name, metav1.GetOptions{})
	if err != nil {
		return Read{}, nil, err
	}
	for key, value := range configMap.Data {
		all[key] = &value
	}
	for key := range configMap.BinaryData {
		all[key] = nil
	}
	return Read{"configmap/" + n.name, configMap.UID, configMap.ResourceVersion}, all, nil
}

func (n need) isMetBy(all data) bool {
	for _, item := range n.items {
		if _, exists := all[item.Key]; !exists {
			return false
		}
	}
	return n.variable == "" || all[n.variable] != nil
}

func (n need) consumed(all data) (values []string) {
	takesAll := n.variable == "" && len(n.items) == 0
	for key, value := range all {
		listed := slices.ContainsFunc(n.items, func(item corev1.KeyToPath) bool { return item.Key == key })
		if value != nil && (takesAll || listed || key == n.variable) {
			values = append(values, *value)
		}
	}
	return values
}

func needsOf(pod *corev1.PodSpec) (needs []need) {
	mounted := map[string]bool{}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		needs = append(needs, needsOfVariables(container)...)
		for _, mount := range container.VolumeMounts {
			mounted[mount.Name] = true
		}
	}
	for _, volume := range pod.Volumes {
		// A kubelet sets up no volume that no container mounts.
		if mounted[volume.Name] {
			needs = append(needs, needsOfVolume(volume)...)
		}
	}
	return needs
}

func needsOfVariables(container corev1.Container) (needs []need) {
	for _, from := range container.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			needs = append(needs, need{name: ref.Name, optional: ref.Optional})
		}
		if ref := from.SecretRef; ref != nil {
			needs = append(needs, need{secret: true, name: ref.Name, optional: ref.Optional})
		}
	}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			continue
		}
		if ref := variable.ValueFrom.ConfigMapKeyRef; ref != nil {
			needs = append(needs, need{name: ref.Name, optional: ref.Optional, variable: ref.Key})
		}
		if ref := variable.ValueFrom.SecretKeyRef; ref != nil {
			needs = append(needs, need{secret: true, name: ref.Name, optional: ref.Optional, variable: ref.Key})
		}
	}
	return needs
}

func needsOfVolume(volume corev1.Volume) (needs []need) {
	if from := volume.ConfigMap; from != nil {
		return []need{{name: from.Name, optional: from.Optional, items: from.Items}}
	}
	if from := volume.Secret; from != nil {
		return []need{{secret: true, name: from.SecretName, optional: from.Optional, items: from.Items}}
	}
	if volume.Projected == nil {
		return nil
	}
	for _, source := range volume.Projected.Sources {
		// The controllers put the root CA in every namespace, and every pod refers to it.
		if from := source.ConfigMap; from != nil && from.Name != "kube-root-ca.crt" {
			needs = append(needs, need{name: from.Name, optional: from.Optional, items: from.Items})
		}
		if from := source.Secret; from != nil {
			needs = append(needs, need{secret: true, name: from.Name, optional: from.Optional, items: from.Items})
		}
	}
	return needs
}
