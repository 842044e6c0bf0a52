package api

import (
	"cmp"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A SourceKind is a type of object that pods get config from.
type SourceKind uint8

// The kinds of source.
const (
	ConfigMap SourceKind = iota
	Secret
	// SecretProviderClass is the Secrets Store CSI driver's. It has no data: each pod reports what it has mounted.
	SecretProviderClass
)

// SourceKinds lists the kinds that have data.
func SourceKinds() []SourceKind { return []SourceKind{ConfigMap, Secret} }

// Kind is as manifests spell it.
func (k SourceKind) Kind() string {
	return [...]string{"ConfigMap", "Secret", "SecretProviderClass"}[k]
}

func (k SourceKind) String() string {
	return [...]string{"configmap", "secret", "secretproviderclass"}[k]
}

// Resource is the kind's name in API paths and RBAC rules.
func (k SourceKind) Resource() string {
	return [...]string{"configmaps", "secrets", "secretproviderclasses"}[k]
}

// API is where the kind is served.
func (k SourceKind) API() schema.GroupVersionResource {
	resource := schema.GroupVersionResource{Version: "v1", Resource: k.Resource()}
	if k == SecretProviderClass {
		resource.Group = "secrets-store.csi.x-k8s.io"
	}
	return resource
}

// Selector chooses the sources of the kind that are watched, given the config selector.
// A SecretProviderClass needs no label: its pods' statuses have none, and are watched anyway.
func (k SourceKind) Selector(config labels.Selector) labels.Selector {
	if k == SecretProviderClass {
		return labels.Everything()
	}
	return config
}

func parseKind(text string) (SourceKind, bool) {
	switch strings.ToLower(text) {
	case "configmap", "configmaps", "cm":
		return ConfigMap, true
	case "secret", "secrets":
		return Secret, true
	case "secretproviderclass", "secretproviderclasses", "spc":
		return SecretProviderClass, true
	}
	return 0, false
}

// A Ref names a source.
type Ref struct {
	Namespace string
	Kind      SourceKind
	Name      string
}

var errRef = errors.New(`write "secret/NAME", "configmap/NAME" or "NAMESPACE/secret/NAME"`)

// ParseRef reads "[namespace/]kind/name" as a workload in home means it.
func ParseRef(text, home string) (Ref, error) {
	ref, ok := SplitRef(text, home)
	if !ok || !ref.Valid() {
		return Ref{}, errRef
	}
	return ref, nil
}

// SplitRef is ParseRef without a check of the names, for patterns.
func SplitRef(text, home string) (Ref, bool) {
	parts := strings.Split(text, "/")
	if len(parts) == 3 {
		home = parts[0]
		parts = parts[1:]
	}
	if len(parts) != 2 {
		return Ref{}, false
	}
	kind, ok := parseKind(parts[0])
	return Ref{Namespace: home, Kind: kind, Name: parts[1]}, ok
}

// Valid reports whether a source could have that name.
func (r Ref) Valid() bool {
	return len(validation.IsDNS1123Label(r.Namespace)) == 0 && len(validation.IsDNS1123Subdomain(r.Name)) == 0
}

// From spells the reference as a workload in home would.
func (r Ref) From(home string) string {
	if r.Namespace == home {
		return r.Kind.String() + "/" + r.Name
	}
	return r.String()
}

func (r Ref) String() string {
	return r.Namespace + "/" + r.Kind.String() + "/" + r.Name
}

// Compare orders references.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(
		cmp.Compare(r.Namespace, other.Namespace),
		cmp.Compare(r.Kind, other.Kind),
		cmp.Compare(r.Name, other.Name),
	)
}

// Namespaces is where the API serves them.
func Namespaces() schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
}
