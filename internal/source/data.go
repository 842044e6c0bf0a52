package source

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
)

// Data is a source's values. Nothing may keep it beyond the work at hand, log it, or put it in an error.
type Data struct {
	Values map[string][]byte
	// Binary lists the keys of a ConfigMap's binaryData.
	Binary    []string
	Immutable bool
}

func (d Data) has(key string) bool { _, ok := d.Values[key]; return ok }

// Get reads a source, or a copy of one.
func Get(ctx context.Context, client kubernetes.Interface, ref api.Ref) (*metav1.ObjectMeta, Data, error) {
	if ref.Kind == api.Secret {
		secret, err := client.CoreV1().Secrets(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, Data{}, err
		}
		return &secret.ObjectMeta, Data{Values: secret.Data, Immutable: ptr.Deref(secret.Immutable, false)}, nil
	}
	configMap, err := client.CoreV1().ConfigMaps(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, Data{}, err
	}
	d := Data{
		Values:    make(map[string][]byte, len(configMap.Data)),
		Binary:    slices.Collect(maps.Keys(configMap.BinaryData)),
		Immutable: ptr.Deref(configMap.Immutable, false),
	}
	maps.Copy(d.Values, configMap.BinaryData)
	for key, value := range configMap.Data {
		d.Values[key] = []byte(value)
	}
	return &configMap.ObjectMeta, d, nil
}

// Only returns the keys that the selection consumes or needs.
func (d Data) Only(s Selection) Data {
	if s.Keys != "" {
		keys := s.Keys.union(s.Needs).List()
		d.Values = maps.Clone(d.Values)
		maps.DeleteFunc(d.Values, func(key string, _ []byte) bool { return !slices.Contains(keys, key) })
	}
	return d
}

// CreateCopy stores the data in an immutable object. A Secret's copy is Opaque, so that no controller acts on it.
func (d Data) CreateCopy(
	ctx context.Context,
	client kubernetes.Interface,
	kind api.SourceKind,
	meta metav1.ObjectMeta,
) error {
	if kind == api.Secret {
		_, err := client.CoreV1().
			Secrets(meta.Namespace).
			Create(ctx, &corev1.Secret{ObjectMeta: meta, Immutable: new(true), Data: d.Values}, metav1.CreateOptions{})
		return err
	}
	configMap := &corev1.ConfigMap{
		ObjectMeta: meta,
		Immutable:  new(true),
		Data:       map[string]string{},
		BinaryData: map[string][]byte{},
	}
	for key, value := range d.Values {
		if slices.Contains(d.Binary, key) {
			configMap.BinaryData[key] = value
		} else {
			configMap.Data[key] = string(value)
		}
	}
	_, err := client.CoreV1().ConfigMaps(meta.Namespace).Create(ctx, configMap, metav1.CreateOptions{})
	return err
}
