// Package scope says which workloads one instance of restamp rolls.
package scope

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A Scope limits what is rolled, not what may be depended on.
type Scope struct {
	// Namespaces is empty for all.
	Namespaces        []string
	ExcludeNamespaces []string
	NamespaceSelector labels.Selector
	WorkloadSelector  labels.Selector
}

// Validate refuses settings that contradict each other, in the words of the flags.
func (s Scope) Validate() error {
	lists := map[string][]string{"--namespaces": s.Namespaces, "--exclude-namespaces": s.ExcludeNamespaces}
	for flag, names := range lists {
		for _, name := range names {
			if len(validation.IsDNS1123Label(name)) > 0 {
				return fmt.Errorf("%s: %q is not the name of a namespace", flag, name)
			}
		}
	}
	if len(s.Namespaces) > 0 && !s.NamespaceSelector.Empty() {
		return errors.New("--namespaces and --namespace-selector cannot be combined: use one")
	}
	for _, name := range s.Namespaces {
		if s.Excludes(name) {
			return fmt.Errorf("%q is in both --namespaces and --exclude-namespaces", name)
		}
	}
	return nil
}

// ClusterWide reports whether one watch across namespaces covers the scope.
func (s Scope) ClusterWide() bool {
	return len(s.Namespaces) == 0 && s.NamespaceSelector.Empty()
}

// Excludes reports whether the namespace is left out by name.
func (s Scope) Excludes(namespace string) bool {
	return slices.Contains(s.ExcludeNamespaces, namespace)
}

// Omits reports whether its name alone puts the namespace out of scope.
func (s Scope) Omits(namespace string) bool {
	return s.Excludes(namespace) || len(s.Namespaces) > 0 && !slices.Contains(s.Namespaces, namespace)
}

// Exclusions has the API server leave out objects whose field names an excluded namespace.
func (s Scope) Exclusions(field string) fields.Selector {
	terms := make([]fields.Selector, len(s.ExcludeNamespaces))
	for i, name := range s.ExcludeNamespaces {
		terms[i] = fields.OneTermNotEqualSelector(field, name)
	}
	return fields.AndSelectors(terms...)
}

// LogValue states the scope.
func (s Scope) LogValue() slog.Value {
	return slog.GroupValue(
		slog.String("namespaces", cmp.Or(strings.Join(s.Namespaces, ","), "all")),
		slog.String("excludeNamespaces", cmp.Or(strings.Join(s.ExcludeNamespaces, ","), "none")),
		slog.String("namespaceSelector", cmp.Or(s.NamespaceSelector.String(), "all")),
		slog.String("workloadSelector", cmp.Or(s.WorkloadSelector.String(), "all")),
	)
}
