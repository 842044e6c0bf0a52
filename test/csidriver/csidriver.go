// Package csidriver stands in for the Secrets Store CSI driver, which needs a kubelet. It has the driver's
// own CRDs, and writes a pod's status as the driver does at each mount and each rotation.
package csidriver

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/restamp/restamp/test/toolbox"
)

const (
	module    = "sigs.k8s.io/secrets-store-csi-driver@v1.6.0"
	moduleSum = "h1:YpKG/2hJkp3EkRGpH5SPxg1/5AkmeD5pwHNKIlE90FU="
	group     = "secrets-store.csi.x-k8s.io"
)

// CRDs returns the files of the driver's two kinds.
func CRDs(ctx context.Context) ([]string, error) {
	dir, err := toolbox.ModuleDir(ctx, module, moduleSum)
	stem := filepath.Join(dir, "config", "crd", "bases", group+"_secretproviderclass")
	return []string{stem + "es.yaml", stem + "podstatuses.yaml"}, err
}

// Volume is how a pod mounts a class.
func Volume(class string) corev1.VolumeSource {
	return corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{
		Driver: "secrets-store.csi.k8s.io", ReadOnly: new(true), VolumeAttributes: map[string]string{"secretProviderClass": class},
	}}
}

// A Driver writes to one cluster.
type Driver struct{ Client dynamic.Interface }

func (d Driver) client(resource, namespace string) dynamic.ResourceInterface {
	return d.Client.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}).Namespace(namespace)
}

func object(kind, name, field string, content map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1", "kind": kind, "metadata": map[string]any{"name": name}, field: content}}
}

// CreateClass creates a SecretProviderClass.
func (d Driver) CreateClass(ctx context.Context, namespace, name string) error {
	class := object("SecretProviderClass", name, "spec", map[string]any{"provider": "vault", "parameters": map[string]any{"roleName": name}})
	_, err := d.client("secretproviderclasses", namespace).Create(ctx, class, metav1.CreateOptions{})
	return err
}

// Report says that the pod has these versions of the class's objects, by their IDs.
func (d Driver) Report(ctx context.Context, pod metav1.Object, class string, versions map[string]string) error {
	var objects []any
	for _, id := range slices.Sorted(maps.Keys(versions)) {
		objects = append(objects, map[string]any{"id": id, "version": versions[id]})
	}
	status := object("SecretProviderClassPodStatus", pod.GetName()+"-"+pod.GetNamespace()+"-"+class, "status", map[string]any{
		"podName": pod.GetName(), "secretProviderClassName": class, "mounted": true, "objects": objects,
		"targetPath": "/var/lib/kubelet/pods/" + string(pod.GetUID()) + "/volumes/kubernetes.io~csi/secrets/mount",
	})
	status.SetLabels(map[string]string{"internal.secrets-store.csi.k8s.io/node-name": "node"})
	status.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.GetName(), UID: pod.GetUID()}})

	statuses := d.client("secretproviderclasspodstatuses", pod.GetNamespace())
	_, err := statuses.Create(ctx, status, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	stored, err := statuses.Get(ctx, status.GetName(), metav1.GetOptions{})
	if err == nil {
		status.SetResourceVersion(stored.GetResourceVersion())
		_, err = statuses.Update(ctx, status, metav1.UpdateOptions{})
	}
	return err
}
