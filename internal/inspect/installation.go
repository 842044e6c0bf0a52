package inspect

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/workload"
)

// Settings are what an installation's arguments say.
type Settings struct {
	config.Settings
	LeaderElect bool
	// CertDir is empty if restamp issues its own certificate.
	CertDir string
	// ClientCAFile is empty if the API server's credential is a token.
	ClientCAFile string
}

// An Installation is one instance of restamp.
type Installation struct {
	Settings
	// Deployment and Container run it. They are nil if only its webhook has told of it.
	// The settings are then those that it tells a tenant, and its scope is the tenant's namespace.
	Deployment *appsv1.Deployment
	Container  *corev1.Container
}

// String is NAMESPACE/INSTANCE.
func (i *Installation) String() string { return i.OwnNamespace + "/" + i.Instance }

// ReadsLabelsOf reports whether the labels of the namespace can matter to the installation.
func (i *Installation) ReadsLabelsOf(namespace string) bool {
	return !i.Scope.Omits(namespace) && (i.NamespaceLabel || !i.Scope.NamespaceSelector.Empty())
}

// A Namespace is one as far as the caller may read it.
type Namespace struct {
	Name string
	// Meta is nil if it has not been read.
	Meta *metav1.ObjectMeta
}

// Enrols reports whether the namespace is known to have the label that opts its workloads in.
func (n Namespace) Enrols() bool { return n.Meta != nil && workload.Enrols(n.Meta.Labels) }

// MayMatch takes labels that have not been read to match.
func (n Namespace) MayMatch(selector labels.Selector) bool {
	return n.Meta == nil || selector.Matches(labels.Set(n.Meta.Labels))
}

// Serves reports whether the namespace is in the installation's scope.
func (i *Installation) Serves(namespace Namespace) bool { return i.refusesNamespace(namespace) == "" }

// refusesNamespace says why the namespace is out of scope, if it is.
func (i *Installation) refusesNamespace(namespace Namespace) string {
	switch {
	case i.Scope.Excludes(namespace.Name):
		return "excludes the namespace"
	case i.Scope.Omits(namespace.Name):
		return "serves other namespaces"
	case !namespace.MayMatch(i.Scope.NamespaceSelector):
		return fmt.Sprintf("serves namespaces that match %q", i.Scope.NamespaceSelector)
	}
	return ""
}

// refuses says why the workload is out of scope, if it is.
func (i *Installation) refuses(o *workload.Object, namespace Namespace) string {
	if reason := i.refusesNamespace(namespace); reason != "" {
		return reason
	}
	switch {
	case o.Kind.RunsJobs() && !i.Jobs:
		return "runs no Job without the chart's jobs.enabled"
	case !HasKind(i.Kinds, o.Kind):
		return "does not have the kind in --custom-kinds"
	case !i.Covers(o.Metadata.Labels):
		return fmt.Sprintf("serves workloads that match %q", i.Scope.WorkloadSelector)
	}
	return ""
}

// termsIn are those on which it takes the workloads of the namespace.
func (i *Installation) termsIn(namespace Namespace) workload.Terms {
	terms := i.Terms
	terms.NamespaceEnrolled = i.NamespaceLabel && namespace.Enrols()
	return terms
}

// HasKind compares kinds by name, since each installation has its own values of them.
func HasKind(kinds []*workload.Kind, kind *workload.Kind) bool {
	return slices.ContainsFunc(kinds, func(k *workload.Kind) bool { return k.Is(kind.Group, kind.Kind) })
}

// JoinInstallations names installations within a sentence.
func JoinInstallations(installations ...*Installation) string {
	names := make([]string, len(installations))
	for n, installation := range installations {
		names[n] = installation.String()
	}
	return strings.Join(names, " and ")
}
