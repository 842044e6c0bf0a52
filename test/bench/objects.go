package bench

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/csidriver"
)

const (
	// namespace holds all that a job creates, unless it names another.
	namespace = "apps"
	// scopeLabel is on each namespace that the benchmark creates, for a selector to match.
	scopeLabel = "example.com/in-scope"
	// watchLabel selects sources for restamp, and for Reloader where it has a selector.
	watchLabel = "restamp.io/watch"
	// dataKey gets new content with each write, and fixedKey never does.
	dataKey   = "value"
	fixedKey  = "fixed"
	smallSize = 64
)

func orUsual(name string) string { return cmp.Or(name, namespace) }

type sourceKind string

const (
	configMap sourceKind = "configmap"
	secret    sourceKind = "secret"
)

// A source describes a ConfigMap or Secret. Each write gives it new content.
type source struct {
	kind sourceKind
	name string
	// namespace is empty for the usual one.
	namespace string
	// size is that of the value of dataKey, in bytes.
	size        int
	hasFixedKey bool
	unlabelled  bool
	// applied gives a Secret the copy of itself that client-side kubectl apply leaves.
	applied bool
}

func (s source) meta() metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: orUsual(s.namespace), Name: s.name}
	if !s.unlabelled {
		meta.Labels = map[string]string{watchLabel: "true"}
	}
	return meta
}

func (s source) data() map[string][]byte {
	content := make([]byte, s.size)
	rand.Read(content)
	for i, b := range content {
		content[i] = 'a' + b%26
	}
	data := map[string][]byte{dataKey: content}
	if s.hasFixedKey {
		data[fixedKey] = []byte("unchanged")
	}
	return data
}

func (s source) configMap() *corev1.ConfigMap {
	object := &corev1.ConfigMap{ObjectMeta: s.meta(), Data: map[string]string{}}
	for key, value := range s.data() {
		object.Data[key] = string(value)
	}
	return object
}

func (s source) secret() (*corev1.Secret, error) {
	object := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: s.meta(),
		Data:       s.data(),
	}
	if s.applied {
		manifest, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, corev1.LastAppliedConfigAnnotation, string(manifest)+"\n")
	}
	return object, nil
}

// An app describes a Deployment that mounts its sources.
type app struct {
	// name is unique across namespaces, since rollouts are noted by it.
	name string
	// namespace is empty for the usual one.
	namespace string
	sources   []source
	// key, if set, is all that it mounts of each source.
	key string
	// class, if set, is a SecretProviderClass that it mounts too.
	class string
}

// movedTo puts the app and its sources in another namespace.
func (a app) movedTo(name string) app {
	a.namespace, a.sources = name, slices.Clone(a.sources)
	for i := range a.sources {
		a.sources[i].namespace = name
	}
	return a
}

// apps describes n apps with a small ConfigMap and Secret each, in that order.
func apps(prefix string, n int) []app {
	all := make([]app, n)
	for i := range all {
		name := fmt.Sprint(prefix, "-", i)
		all[i] = app{name: name, sources: []source{{kind: configMap, name: name, size: smallSize}, {kind: secret, name: name, size: smallSize}}}
	}
	return all
}

// only narrows each app to one of its sources, for a change that leaves the others.
func only(kind sourceKind, all []app) []app {
	narrowed := make([]app, len(all))
	for i, a := range all {
		narrowed[i] = a
		narrowed[i].sources = nil
		for _, s := range a.sources {
			if s.kind == kind {
				narrowed[i].sources = []source{s}
			}
		}
	}
	return narrowed
}

// sourcesOf lists each source of the apps once.
func sourcesOf(all []app) (sources []source) {
	seen := map[source]bool{}
	for _, a := range all {
		for _, s := range a.sources {
			if !seen[s] {
				seen[s], sources = true, append(sources, s)
			}
		}
	}
	return sources
}

func (a app) deployment() *appsv1.Deployment {
	container := corev1.Container{Name: "app", Image: "app:1"}
	var items []corev1.KeyToPath
	if a.key != "" {
		items = []corev1.KeyToPath{{Key: a.key, Path: a.key}}
	}
	var volumes []corev1.Volume
	for i, s := range a.sources {
		volume := corev1.Volume{Name: fmt.Sprint(s.kind, "-", i)}
		if s.kind == secret {
			volume.Secret = &corev1.SecretVolumeSource{SecretName: s.name, Items: items}
		} else {
			volume.ConfigMap = &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: s.name}, Items: items}
		}
		volumes = append(volumes, volume)
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: "/etc/" + volume.Name})
	}
	if a.class != "" {
		volumes = append(volumes, corev1.Volume{Name: "class", VolumeSource: csidriver.Volume(a.class)})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: "class", MountPath: "/etc/class"})
	}
	pods := map[string]string{"app": a.name}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: orUsual(a.namespace), Name: a.name},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: pods},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pods},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{container}, Volumes: volumes},
			},
		},
	}
}
