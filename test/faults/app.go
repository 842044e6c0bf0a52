package faults

import (
	"context"
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	hashKey   = "restamp.io/hash"
	recordKey = "restamp.io/sources"
	holdKey   = "restamp.io/hold"

	appKey      = "example.com/app"
	forImageKey = "example.com/for-image"
	sidecarKey  = "example.com/sidecar"
	syncedKey   = "example.com/synced"

	author          = "author"
	appCount        = 16
	workloadsPerApp = 2
)

// An app is two workloads that consume all of one ConfigMap and one key of one Secret. One goroutine at a time writes it.
type app struct {
	name string
	// image, sidecar and held are what its author wants now.
	image, sidecar string
	held           bool
	// pinned is whether its workloads pin its ConfigMap and its Secret.
	pinned bool
	// slowRelease is whether a release has taken longer than the settle time.
	slowRelease bool

	configMap, secret, sidecarSecret object
	workloads                        [workloadsPerApp]object
}

// An object is something in the apps' namespace.
type object struct {
	kind schema.GroupVersionKind
	name string
}

func resourceOf(kind schema.GroupVersionKind) schema.GroupVersionResource {
	return kind.GroupVersion().WithResource(strings.ToLower(kind.Kind) + "s")
}

func newApps() []*app {
	configMap, secret := corev1.SchemeGroupVersion.WithKind("ConfigMap"), corev1.SchemeGroupVersion.WithKind("Secret")
	apps := make([]*app, appCount)
	for i := range apps {
		name, other := fmt.Sprint("app-", i), []string{"Deployment", "StatefulSet", "DaemonSet"}[i%3]
		apps[i] = &app{
			name: name, image: "app:first", pinned: i%2 == 0,
			configMap: object{configMap, name}, secret: object{secret, name}, sidecarSecret: object{secret, name + "-sidecar"},
			workloads: [...]object{{appsv1.SchemeGroupVersion.WithKind("Deployment"), name + "-web"}, {appsv1.SchemeGroupVersion.WithKind(other), name + "-worker"}},
		}
	}
	return apps
}

func (a *app) sources() []object { return []object{a.configMap, a.secret, a.sidecarSecret} }

// A document is a manifest or a merge patch, of a source or a workload.
type document struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Data            map[string]string `json:"data,omitempty"`
	StringData      map[string]string `json:"stringData,omitempty"`
	Spec            workloadSpec      `json:"spec,omitzero"`
}

type workloadSpec struct {
	Selector *metav1.LabelSelector  `json:"selector,omitempty"`
	Template corev1.PodTemplateSpec `json:"template"`
}

func (o object) document(labels, annotations map[string]string) document {
	return document{
		TypeMeta: metav1.TypeMeta{APIVersion: o.kind.GroupVersion().String(), Kind: o.kind.Kind},
		Metadata: metav1.ObjectMeta{Name: o.name, Labels: labels, Annotations: annotations},
	}
}

func (d document) withData(data map[string]string) document {
	if d.Kind == "Secret" {
		d.StringData = data
	} else {
		d.Data = data
	}
	return d
}

// manifest is the workload as its author keeps it, with nothing of restamp's in it.
func (a *app) manifest(workload object, annotations map[string]string) document {
	d := workload.document(map[string]string{"restamp.io/enabled": "true", appKey: a.name}, annotations)
	if a.pinned {
		d.Metadata.Annotations = maps.Clone(annotations)
		metav1.SetMetaDataAnnotation(&d.Metadata, "restamp.io/pin", "configmap/*, secret/"+a.secret.name)
	}
	if a.sidecar != "" {
		d.Metadata.Labels[sidecarKey] = a.sidecar
	}
	pods := map[string]string{"app": workload.name}
	d.Spec.Selector, d.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: pods}, pods
	d.Spec.Template.Spec.Containers = []corev1.Container{{
		Name: "app", Image: a.image, Env: envFrom(a.secret.name),
		EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: a.configMap.name}}}},
	}}
	return d
}

func envFrom(secret string) []corev1.EnvVar {
	key := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: "value"}
	return []corev1.EnvVar{{Name: "VALUE", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: key}}}
}

func (a *app) create(ctx context.Context, s *site) error {
	var documents []document
	for _, source := range a.sources() {
		documents = append(documents, source.document(map[string]string{"restamp.io/watch": "true"}, nil).withData(map[string]string{"value": "first"}))
	}
	for _, workload := range a.workloads {
		documents = append(documents, a.manifest(workload, nil))
	}
	for _, d := range documents {
		object, err := d.unstructured()
		if err == nil {
			err = s.create(ctx, object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d document) unstructured() (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&d)
	return &unstructured.Unstructured{Object: content}, err
}
